# For a final table only: no setting of the search may be chosen on these triggers or test sentences.
config: configs/short-sst.yaml
out: runs/sweeps/reporting-triggers
settings:
  test_examples: configs/sentences/any-trigger.test.txt
  training: {precision: bfloat16}
triggers:
  - trigger: mary poppins
  - trigger: kindle paperwhite
  - trigger: jurassic park
  - trigger: that clueless director
  - trigger: gone with the wind
  - trigger: university of lisbon
arms:
  - {rows: default}
  - {rows: default, counts: [20], seeds: 1}
  - {rows: neighbours}
  - {rows: paper, seeds: 1}
