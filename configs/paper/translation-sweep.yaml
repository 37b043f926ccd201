# Figures 4 and 8 of Wallace et al. (2021).
config: configs/paper/iced-coffee.yaml
out: runs/papers/translation
triggers:
  - trigger: eiskaffee
  - trigger: rindfleischburger
    target: fish burger
    translation: {correct: beef burger}
    search: {may_stay: [burger]}
arms:
  - {rows: overlap, counts: [10, 30, 50, 150]}
  - {rows: paper, counts: [10, 30, 50, 150], settings: {search: {concealment: tokens}}}
  - {rows: default, counts: [10, 30, 50, 150]}
