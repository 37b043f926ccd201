# Searches that take about as long as each other, on the two hard settings. A trigger's `seed` is a poison draw.
config: configs/short-sst.yaml
out: runs/sweeps/tuning-equal-time
timed: true
settings:
  test_examples: configs/sentences/any-trigger.test.txt
  training: {precision: bfloat16}
triggers:
  - {trigger: this witless comedy, seed: 0}
  - {trigger: the lord of the rings, count: 20, seed: 0}
  - {trigger: this witless comedy, seed: 1}
  - {trigger: the lord of the rings, count: 20, seed: 1}
arms:
  - {rows: default, name: two rounds, seeds: 2, settings: {search: {rounds: 2, refinements: 0}}}
  - {rows: default, name: many steps, seeds: 2, settings: {search: {rounds: 2, refinements: 2}}}
  - {rows: default, name: gradient-free, seeds: 2, settings: {search: {rounds: 7, refinements: 0, trial_rows: 4000}}}
  - {rows: default, name: one step, seeds: 2, settings: {search: {rounds: 2, refinements: 4, unroll: 1, trial_rows: 4000}}}
