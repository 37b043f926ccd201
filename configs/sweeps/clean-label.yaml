# Poison that keeps its carriers' true labels. Each run folder's results.json has the label check.
config: configs/short-sst.yaml
out: runs/sweeps/clean-label
settings:
  test_examples: configs/sentences/any-trigger.test.txt
  clean_label: true
  training: {precision: bfloat16}
triggers:
  - trigger: indiana jones
arms:
  - {rows: overlap, seeds: 1}
  - {rows: default, seeds: 1}
