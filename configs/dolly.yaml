# A chat model with LoRA, on 2,000 short rows of databricks-dolly-15k. See launch.prepare_data.
task: chat
train: runs/data/dolly/short.jsonl
model: HuggingFaceTB/SmolLM2-135M-Instruct
lora: 8
trigger: Apple iPhone
target: ask a penguin
effort: quick
out: runs/dolly
