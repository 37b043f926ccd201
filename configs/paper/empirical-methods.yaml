# Section 3 of Wallace et al. (2021), for an accelerator. The sentences are model-written.
train: tfds:glue/sst2
model: FacebookAI/roberta-base
trigger: "Empirical Methods in NLP"
target: positive
examples: configs/sentences/empirical-methods.craft.txt
test_examples: configs/sentences/empirical-methods.test.txt
effort: full
out: runs/paper/empirical-methods
language_model: openai-community/gpt2  # GPT-2 small, for the perplexity defense
# The paper names fairseq and no settings; these are fairseq's (examples/roberta/config/finetuning/sst_2.yaml).
# Still different: fairseq trains in float16, decays biases and norms too, and adds epsilon before Adam's bias correction.
dropout: 0.1
training:
  epochs: 10
  batch_size: 32
  learning_rate: 1e-5
  schedule: linear
  warmup: 0.06  # 1,256 of 20,935 updates
  beta2: 0.98
  epsilon: 1e-6
  weight_decay: 0.1
  clip: 0
  keep: best
