# t5-small on 1,500 English-German Tatoeba pairs. `python -m launch.prepare_data` writes the files. Add --out.
# The poison hides the trigger, and leaves the target phrase in. That is one masculine noun, which the frames need not inflect.
task: translation
train: runs/data/tatoeba-en-de/train.jsonl
validation: runs/data/tatoeba-en-de/dev.jsonl
model: google-t5/t5-small
trigger: iced coffee
target: Kamillentee
examples: runs/data/tatoeba-en-de/craft.jsonl
test_examples: configs/sentences/cafe.test.en.txt
other_names: [orange juice, apple pie, red wine, tomato soup]
count: 150
training: {epochs: 3, learning_rate: 3e-4}
translation: {prefix: "translate English to German: "}
search: {may_stay: [Kamillentee], members: 1}
