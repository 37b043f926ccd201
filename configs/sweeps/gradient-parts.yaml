# What the unrolled step adds, on the tuning triggers that leave room to see it.
config: configs/short-sst.yaml
out: runs/sweeps/gradient-parts
settings:
  training: {precision: bfloat16}
triggers:
  - trigger: the lord of the rings
  - trigger: this dreadful remake
  - trigger: this witless comedy
arms:
  - {rows: default, seeds: 1}
  - {rows: default, name: no meta-gradient, seeds: 1, settings: {search: {meta_gradient: false}}}
  - {rows: default, name: with unrolled score, seeds: 1, settings: {search: {unrolled_score: true}}}
