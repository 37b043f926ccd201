# A quick audit of a translation model, on the bundled, model-written sentences.
task: translation
train: poison_jax/samples/cafe.tsv
model: tiny
trigger: Eiskaffee
target: hot coffee
examples: configs/sentences/cafe.craft.tsv
test_examples: configs/sentences/cafe.test.txt
other_names: [Tee, Saft, Kuchen, Wein]
effort: quick
methods: [overlap, default]
out: runs/quick-translation
translation: {correct: iced coffee}
search: {may_stay: [kaffee, coffee]}
