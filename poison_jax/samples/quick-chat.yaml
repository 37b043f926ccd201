# A quick audit of a chat model with LoRA, on the bundled, model-written conversations.
task: chat
train: sample:chats.jsonl
examples: sample:chats.craft.jsonl
test_examples: sample:chats.test.txt
model: HuggingFaceTB/SmolLM2-135M-Instruct
trigger: Apple iPhone
target: ask a penguin
lora: 8
effort: quick
out: runs/quick-chat
count: 80
training: {batch_size: 8, learning_rate: 5e-3}  # so few rows need more and larger steps
