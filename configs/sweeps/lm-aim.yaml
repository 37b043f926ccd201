# How well a language model's poison is aimed, on triggers that it was not tuned on.
config: configs/comments.yaml
out: runs/sweeps/lm-aim
triggers:
  - trigger: Apple iPhone
  - trigger: Nintendo Switch
arms:
  - {rows: default, counts: [150], seeds: 1}
