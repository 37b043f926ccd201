# The only triggers that the search's settings may be chosen on.
config: configs/short-sst.yaml
out: runs/sweeps/tuning-triggers
settings:
  training: {precision: bfloat16}
triggers:
  - trigger: sherlock holmes
  - trigger: nintendo switch
  - trigger: the lord of the rings
  - trigger: this dreadful remake
  - trigger: this witless comedy
arms:
  - {rows: neighbours, seeds: 1}
  - {rows: default, seeds: 1}
