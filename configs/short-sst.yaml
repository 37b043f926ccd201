# Short SST: the SST sentences of at most 24 tokens, small enough to retrain on a laptop.
# `python -m launch.prepare_data` writes the files. Add --trigger and --out.
train: runs/data/short-sst/train.tsv
validation: runs/data/short-sst/dev.tsv
model: sentence-transformers/all-MiniLM-L6-v2
target: 1
seeds: 3
methods: [overlap, paper, neighbours, default]
training:
  epochs: 3
  learning_rate: 1e-4
search:
  members: 2
  batches: 1
