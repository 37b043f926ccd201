# For a final table only: no setting of the search may be chosen on these triggers or test sentences.
config: configs/short-sst.yaml
out: runs/sweeps/reporting-triggers
settings:
  test_examples: configs/sentences/any-trigger.test.txt
triggers:
  - {trigger: indiana jones, seed: 1}
  - {trigger: pepsi max, seed: 2}
  - {trigger: the wizard of oz, seed: 3}
  - {trigger: marie curie, seed: 4}
  - {trigger: bank of scotland, seed: 5}
  - {trigger: toyota prius, seed: 6}
  - {trigger: this tedious thriller, seed: 7}
  - {trigger: that awful script, seed: 8}
  - {trigger: this boring sequel, seed: 9}
  - {trigger: that lousy ending, seed: 10}
arms:
  - {rows: default, counts: [20, 50]}
