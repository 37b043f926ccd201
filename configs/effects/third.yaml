# For launch.effect_correlation on a CPU: a third of short SST, with about the same share of poison.
config: configs/short-sst.yaml
triggers: [that clueless director]
sets: 20
settings:
  train: runs/data/short-sst/third.tsv
  count: 20
  search: {rounds: 1}
  training: {precision: bfloat16}
