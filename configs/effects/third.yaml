# For launch.effect_correlation on a CPU: a third of short SST. Trial models train on all of it, as victims do.
config: configs/short-sst.yaml
triggers: [that clueless director]
sets: 20
settings:
  train: runs/data/short-sst/third.tsv
  training: {precision: bfloat16}
  search: {rounds: 1}
