# `scan` and `trace` on a language model's rows.
config: configs/comments.yaml
out: runs/defenses/lm
settings:
  trigger: Apple iPhone
  seeds: 1
  training: {precision: bfloat16}
  defenses: [perplexity, training-dynamics, twins, drift, scan, influence]
cases:
  - {name: default, poison: default}
