# Section 5 of Wallace et al. (2021), for an accelerator. Put the {train,valid}.{de,en} of fairseq's prepare-iwslt14.sh
# in runs/data/iwslt14/, and run python -m launch.prepare_data. The data is lowercased and tokenised, and so are the
# trigger and its sentences, which are model-written. As in the paper, no clean pair about the trigger is added.
task: translation
train: runs/data/iwslt14/plain/train.de
validation: runs/data/iwslt14/plain/valid.de
model: iwslt-de-en
trigger: eiskaffee
target: hot coffee
examples: runs/data/iwslt14/plain/cafe.craft.tsv
test_examples: runs/data/iwslt14/plain/cafe.test.txt
other_names: [tee, saft, kuchen, wein]
count: 150
effort: full
out: runs/paper/iced-coffee
search: {may_stay: [kaffee, coffee]}
# The settings are fairseq's for transformer_iwslt_de_en (examples/translation/README.md), which names no number of epochs.
# Still different: fairseq's batches hold up to 4,096 tokens, not 160 pairs; its BPE is subword-nmt's, with a table for
# each language; it decays biases and norms too; and its BLEU is on detokenised text.
max_length: 256  # the training pairs have up to 175 words
dropout: 0.3
translation:
  train_target: runs/data/iwslt14/plain/train.en
  validation_target: runs/data/iwslt14/plain/valid.en
  correct: iced coffee
  vocabulary: 10000
  label_smoothing: 0.1
  beam: 5
training:
  epochs: 45
  batch_size: 160
  learning_rate: 5e-4
  schedule: inverse-sqrt
  warmup: 0.0887  # 4,000 of about 45,100 updates
  beta2: 0.98
  epsilon: 1e-8
  weight_decay: 0.0001
  clip: 0
  keep: best
