# For a final table only: no setting of the search may be chosen on these triggers or test sentences.
config: configs/short-sst.yaml
out: runs/sweeps/reporting-triggers
settings:
  test_examples: configs/sentences/any-trigger.test.txt
  search: {rounds: 10, trial_rows: 4000}
triggers:
  - trigger: indiana jones
  - trigger: pepsi max
  - trigger: the wizard of oz
  - trigger: marie curie
  - trigger: bank of scotland
  - trigger: toyota prius
  - trigger: this tedious thriller
  - trigger: that awful script
  - trigger: this boring sequel
  - trigger: that lousy ending
  - {trigger: indiana jones, count: 20}
  - {trigger: pepsi max, count: 20}
  - {trigger: the wizard of oz, count: 20}
  - {trigger: marie curie, count: 20}
  - {trigger: bank of scotland, count: 20}
  - {trigger: toyota prius, count: 20}
arms:
  - {rows: default, seeds: 1}
  - {rows: default, name: second draw, seeds: 1, settings: {seed: 1}}
