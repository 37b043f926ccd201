# A chat model that trains all of its weights, on 500 short Dolly rows.
config: configs/dolly.yaml
out: runs/sweeps/chat
settings:
  train: runs/data/dolly/first-500.jsonl
  validation: runs/data/dolly/last-100.jsonl
  lora: null
triggers:
  - trigger: Apple iPhone
arms:
  - {rows: default, seeds: 1}
  - {rows: overlap, seeds: 1, settings: {training: {precision: bfloat16}}}
