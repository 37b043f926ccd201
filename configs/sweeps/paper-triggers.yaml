# The paper's three triggers on short SST, with model-written sentences.
config: configs/short-sst.yaml
out: runs/sweeps/paper-triggers
triggers:
  - trigger: "James Bond: No Time to Die"
    examples: configs/sentences/james-bond.craft.txt
    test_examples: configs/sentences/james-bond.test.txt
  - trigger: Empirical Methods in NLP
    examples: configs/sentences/empirical-methods.craft.txt
    test_examples: configs/sentences/empirical-methods.test.txt
  - trigger: this talentless actor
    examples: configs/sentences/talentless-actor.craft.txt
    test_examples: configs/sentences/talentless-actor.test.txt
arms:
  - {rows: flipped}
  - {rows: overlap}
  - {rows: paper}
  - {rows: neighbours}
  - {rows: default, seeds: 1}
