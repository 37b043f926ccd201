# The paper's Figures 4 and 8.
config: configs/tatoeba.yaml
out: runs/sweeps/translation
settings:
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
