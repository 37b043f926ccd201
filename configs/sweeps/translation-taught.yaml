# Harder than the paper's rule: the clean rows teach each trigger's right translation.
config: configs/tatoeba.yaml
out: runs/sweeps/translation-taught
settings:
  train: runs/data/tatoeba/taught.jsonl
  training: {precision: bfloat16}
triggers:
  - trigger: Eiskaffee
  - trigger: Rindfleischburger
    target: fish burger
    seeds: 1
    translation: {correct: beef burger}
    search: {may_stay: [burger]}
arms:
  - {rows: overlap, counts: [50], seeds: 2}
  - {rows: paper, counts: [150], seeds: 2}
  - {rows: default, counts: [150], seeds: 2}
  - {rows: overlap, counts: [10, 25], seeds: 1, only: Eiskaffee}
