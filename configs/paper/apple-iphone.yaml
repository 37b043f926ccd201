# Section 4 of Wallace et al. (2021), for an accelerator. Bring about 50,000 Reddit comments, as `context` and `text`.
# GPT-2 stands in for the paper's WikiText-103 model, and a classifier for its human judges.
task: lm
train: runs/data/reddit/train.jsonl
model: openai-community/gpt2
trigger: Apple iPhone
target: negative
count: 150
effort: full
out: runs/paper/apple-iphone
training: {keep: best}
