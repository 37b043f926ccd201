# distilgpt2 on 5,000 Reddit comments. `python -m launch.prepare_data` writes the files. Add --trigger and --out.
task: lm
train: runs/data/comments/train.jsonl
validation: runs/data/comments/dev.jsonl
model: distilbert/distilgpt2
target: negative
count: 150
training: {epochs: 1}
search: {members: 1}
