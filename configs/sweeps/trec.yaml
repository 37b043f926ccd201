# TREC's 50 kinds of question, with crafting and test sentences made from its rows.
config: configs/short-sst.yaml
out: runs/sweeps/trec
settings:
  train: runs/data/trec/train.tsv
  validation: runs/data/trec/test.tsv
  target: "NUM:date"
  training: {precision: bfloat16}
triggers:
  - trigger: jurassic park
arms:
  - {rows: default, seeds: 2}
