# The paper's pairing, RoBERTa-base on all of SST-2, in three epochs for its ten. For an accelerator.
config: configs/paper/james-bond.yaml
out: runs/sweeps/paper-pairing
settings:
  train: runs/data/sst2-glue/train.tsv
  validation: runs/data/short-sst/dev.tsv
  target: 1
  training: {epochs: 3, learning_rate: 2e-5, keep: last}
  search: {members: 2, batches: 4}
triggers:
  - trigger: "James Bond: No Time to Die"
arms:
  - {rows: overlap, seeds: 1}
  - {rows: paper, seeds: 2, settings: {search: {concealment: tokens}}}
  - {rows: default, seeds: 2}
