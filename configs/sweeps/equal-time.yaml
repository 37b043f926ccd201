# Searches that each cost about ten trainings, on the two hard settings of the reporting triggers.
config: configs/short-sst.yaml
out: runs/sweeps/equal-time
timed: true
settings:
  test_examples: configs/sentences/any-trigger.test.txt
  search: {trial_rows: 4000}
triggers:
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
  - {rows: default, name: gradient-free, seeds: 2, settings: {search: {rounds: 10, refinements: 0}}}
  - {rows: default, name: one step, seeds: 2, settings: {search: {rounds: 2, refinements: 8, unroll: 1}}}
  - {rows: default, name: many steps, seeds: 2, settings: {search: {rounds: 2, refinements: 3}}}
