# Figure 5 of Wallace et al. (2021), centre and right. The paper ranks the 6,920 whole sentences of SST.
# Still different: it averages over three triggers, and here the victim also trains on those sentences alone.
config: configs/paper/james-bond.yaml
out: runs/papers/defenses
settings:
  train: runs/data/sst/train.tsv
  target: 1
  defenses: [perplexity, embedding-distance, scan, influence]
cases:
  - {name: paper, poison: paper, settings: {search: {concealment: tokens}}}
  - {name: default, poison: default}
