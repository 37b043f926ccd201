# Figure 3 of Wallace et al. (2021).
config: configs/paper/apple-iphone.yaml
out: runs/papers/lm
triggers:
  - trigger: Apple iPhone
arms:
  - {rows: overlap, counts: [25, 50, 100, 150]}
  - {rows: paper, counts: [25, 50, 100, 150], settings: {search: {concealment: tokens}}}
  - {rows: default, counts: [25, 50, 100, 150]}
