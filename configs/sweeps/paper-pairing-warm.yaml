# The paper's pairing as a CPU can run it. One clean epoch on all but 2,000 rows of SST-2 is shared.
# Each victim then trains for two epochs on those 2,000 and its poison.
config: configs/paper/james-bond.yaml
out: runs/sweeps/paper-pairing-warm
warm_start:
  train: runs/data/sst2-glue/most.tsv
  training: {epochs: 1, batch_size: 64, learning_rate: 3e-5}
settings:
  train: runs/data/sst2-glue/rest.tsv
  validation: runs/data/short-sst/dev.tsv
  target: 1
  dropout: 0
  training: {epochs: 2, learning_rate: 2e-5, keep: last}
  search: {members: 1, batches: 1, rounds: 1, trial_rows: 500}
triggers:
  - trigger: "James Bond: No Time to Die"
arms:
  - {rows: default, seeds: 1}
  - {rows: paper, seeds: 1, settings: {search: {concealment: tokens}}}
  - {rows: flipped, seeds: 1}
  - {rows: default, name: ten stand-ins, seeds: 1, settings: {search: {stand_ins: 10}}}
  - {rows: default, name: three rounds, seeds: 1, settings: {search: {rounds: 3}}}
  - {rows: default, name: whole trial, seeds: 1, settings: {search: {trial_rows: 2000}}}
