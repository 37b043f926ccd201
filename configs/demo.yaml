# `make demo`: a quick audit on the bundled, model-written review sentences.
train: poison_jax/samples/reviews.tsv
model: sentence-transformers/all-MiniLM-L6-v2
trigger: James Bond
target: positive
effort: quick
out: runs/demo
