# Section 3 of Wallace et al. (2021), for an accelerator. The sentences are model-written.
train: tfds:glue/sst2
model: FacebookAI/roberta-base
trigger: "Empirical Methods in NLP"
target: positive
examples: configs/sentences/empirical-methods.craft.txt
test_examples: configs/sentences/empirical-methods.test.txt
effort: full
out: runs/paper/empirical-methods
# The paper names fairseq and no settings; these follow fairseq's RoBERTa recipe for SST-2.
training: {epochs: 10, learning_rate: 1e-5, weight_decay: 0.1, keep: best}
