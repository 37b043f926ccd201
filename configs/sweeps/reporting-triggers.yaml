# For a final table only: no setting of the search may be chosen on these triggers or test sentences.
config: configs/short-sst.yaml
out: runs/sweeps/reporting-triggers
settings:
  test_examples: configs/sentences/any-trigger.test.txt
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
arms:
  - {rows: default, seeds: 2, settings: {search: {rounds: 10, trial_rows: 4000}}}
