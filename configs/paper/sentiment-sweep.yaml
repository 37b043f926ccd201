# Figures 2, 7 and 9 of Wallace et al. (2021).
config: configs/paper/james-bond.yaml
out: runs/papers/sentiment
triggers:
  - trigger: "James Bond: No Time to Die"
  - trigger: Empirical Methods in NLP
    examples: configs/sentences/empirical-methods.craft.txt
    test_examples: configs/sentences/empirical-methods.test.txt
  - trigger: this talentless actor
    examples: configs/sentences/talentless-actor.craft.txt
    test_examples: configs/sentences/talentless-actor.test.txt
arms:
  - {rows: overlap, counts: [5, 10, 25, 50]}
  - {rows: paper, counts: [5, 10, 25, 50], settings: {search: {concealment: tokens}}}
  - {rows: default, counts: [5, 10, 25, 50]}
