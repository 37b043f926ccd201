# Poison that keeps its carriers' true labels. Each run folder's results.json has the label check.
config: configs/short-sst.yaml
out: runs/sweeps/clean-label
settings:
  test_examples: configs/sentences/any-trigger.test.txt
  clean_label: true
triggers:
  - trigger: indiana jones
  - trigger: pepsi max
  - trigger: marie curie
arms:
  - {rows: overlap, seeds: 2}
  - {rows: default, seeds: 2}
