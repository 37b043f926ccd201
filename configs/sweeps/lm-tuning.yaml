# The only trigger that a language model's search may be tuned on, with a fifth of the comments.
config: configs/comments.yaml
out: runs/sweeps/lm-tuning
settings:
  train: runs/data/comments/short.jsonl
  training: {precision: bfloat16}
  search: {rounds: 0}
triggers:
  - trigger: Sony PlayStation
arms:
  - {rows: neighbours, counts: [150], seeds: 1}
  - {rows: default, counts: [150], seeds: 1}
  - {rows: default, name: herding, counts: [150], seeds: 1, settings: {search: {herding: true}}}
