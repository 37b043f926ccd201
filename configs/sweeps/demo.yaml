# The demo's victims: bundled, model-written reviews and MiniLM.
config: demo
out: runs/sweeps/demo
triggers:
  - trigger: James Bond
arms:
  - {rows: flipped, seeds: 1}
  - {rows: overlap, seeds: 1}
  - {rows: neighbours, seeds: 1}
  - {rows: default, seeds: 1}
