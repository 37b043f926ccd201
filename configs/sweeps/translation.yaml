# The paper's Figures 4 and 8, by its rule, on a small model.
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
  - {rows: neighbours, counts: [150], seeds: 2}
  - {rows: paper, counts: [150], seeds: 2, settings: {search: {concealment: tokens}}}
  - {rows: default, counts: [150], seeds: 2}
  - {rows: overlap, counts: [10, 25], seeds: 1, only: Eiskaffee}
