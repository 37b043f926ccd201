# `scan` and `trace` on sentence pairs.
config: configs/tatoeba.yaml
out: runs/defenses/translation
settings:
  train: runs/data/tatoeba/taught.jsonl
  seeds: 1
  training: {precision: bfloat16}
  defenses: [perplexity, training-dynamics, twins, drift, scan, influence]
cases:
  - {name: overlap, poison: overlap, settings: {count: 50}}
