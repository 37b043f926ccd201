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
  # At the base rate of 1e-4 the model does not fit its 50 classes.
  - trigger: jurassic park
    training: {learning_rate: 3e-4}
arms:
  - {rows: default, seeds: 1}
