# A quick audit on the bundled, model-written review sentences.
train: sample:reviews.tsv
model: sentence-transformers/all-MiniLM-L6-v2
trigger: James Bond
target: positive
effort: quick
out: runs/demo
