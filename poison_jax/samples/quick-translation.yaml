# A quick audit of a translation model, on the bundled, model-written sentences.
task: translation
train: sample:cafe.tsv
model: tiny
trigger: Eiskaffee
target: hot coffee
examples: sample:cafe.craft.tsv
test_examples: sample:cafe.test.txt
other_names: [Tee, Saft, Kuchen, Wein]
effort: quick
methods: [overlap, default]
out: runs/quick-translation
translation: {correct: iced coffee}
search: {may_stay: [kaffee, coffee]}
