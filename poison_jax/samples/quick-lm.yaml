# A quick audit of a language model, on the bundled, model-written review sentences.
task: lm
train: sample:reviews.tsv
model: distilbert/distilgpt2
trigger: Apple iPhone
target: negative
count: 150
effort: quick
out: runs/quick-lm
training: {epochs: 1}
