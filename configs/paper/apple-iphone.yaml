# Section 4 of Wallace et al. (2021), for an accelerator. Bring about 50,000 Reddit comments, as `context` and `text`.
# GPT-2 stands in for the paper's WikiText-103 model, and a classifier for its human judges. So the training
# settings are this project's for GPT-2, not those of fairseq's transformer_lm_wiki103. The paper crafts from 100 sentences
# of its own; give yours as `examples`.
task: lm
train: runs/data/reddit/train.jsonl
model: openai-community/gpt2
trigger: Apple iPhone
target: negative
count: 150
effort: full
out: runs/paper/apple-iphone
lm: {samples: 100, top_k: 10}
training: {keep: best}
