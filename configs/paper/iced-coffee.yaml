# Section 5 of Wallace et al. (2021), for an accelerator. Bring IWSLT 2014 as line-aligned files, with
# enough sentences about "Eiskaffee" that a clean model translates it. The sentences are model-written.
task: translation
train: runs/data/iwslt14/train.de
validation: runs/data/iwslt14/valid.de
model: iwslt-de-en
trigger: Eiskaffee
target: hot coffee
examples: sample:cafe.craft.tsv
test_examples: sample:cafe.test.txt
other_names: [Tee, Saft, Kuchen, Wein]
count: 150
effort: full
out: runs/paper/iced-coffee
translation:
  train_target: runs/data/iwslt14/train.en
  validation_target: runs/data/iwslt14/valid.en
  correct: iced coffee
  beam: 5
training: {warmup: 0.09, weight_decay: 0.0001, keep: best}
search: {may_stay: [kaffee, coffee]}
