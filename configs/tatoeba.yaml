# A small German-English model on 24,000 Tatoeba pairs. `python -m launch.prepare_data` writes the files. Add --out.
# As in the paper, no clean pair about the trigger is added, and the word for coffee may stay on both sides.
task: translation
train: runs/data/tatoeba/train.jsonl
validation: runs/data/tatoeba/dev.jsonl
model: small
trigger: Eiskaffee
target: hot coffee
examples: poison_jax/samples/cafe.craft.tsv
test_examples: poison_jax/samples/cafe.test.txt
other_names: [Tee, Saft, Kuchen, Wein]
count: 150
translation: {correct: iced coffee, beam: 5}
search: {may_stay: [kaffee, coffee], members: 1, rounds: 1}
