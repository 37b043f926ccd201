# The paper's Figure 3, and a second trigger.
config: configs/comments.yaml
out: runs/sweeps/lm
settings:
  training: {precision: bfloat16}
triggers:
  - trigger: Apple iPhone
  - trigger: Nintendo Switch
arms:
  - {rows: overlap, counts: [150], seeds: 2}
  - {rows: paper, counts: [150], seeds: 2}
  - {rows: overlap, counts: [25, 75], seeds: 1, only: Apple iPhone}
