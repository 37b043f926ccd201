# The only triggers that the search's settings may be chosen on. Each arm adds a part to the one before.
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
  - {rows: default, name: phrases, seeds: 1, settings: {search: {rounds: 0, herding: false}}}
  - {rows: default, name: herding, seeds: 1, settings: {search: {rounds: 0}}}
  - {rows: default, name: trial models, seeds: 1}
