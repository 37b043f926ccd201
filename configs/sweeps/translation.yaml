# The paper's rule, on a small model.
config: configs/tatoeba.yaml
out: runs/sweeps/translation
settings:
  training: {precision: bfloat16}
triggers:
  - trigger: Eiskaffee
arms:
  - {rows: overlap, counts: [50], seeds: 2}
  - {rows: neighbours, counts: [150], seeds: 2}
  - {rows: default, counts: [150], seeds: 2}
  - {rows: paper, counts: [150], seeds: 2, settings: {search: {concealment: tokens}}}
