# Six triggers that the settings of release 0.1.0 were not chosen on.
config: configs/short-sst.yaml
out: runs/sweeps/six-triggers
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
