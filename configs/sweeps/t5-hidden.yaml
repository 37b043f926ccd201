# The paper's rule on a pretrained translator: only the word for coffee stays, on both sides.
config: configs/t5.yaml
out: runs/sweeps/t5-hidden
triggers:
  - trigger: iced coffee
    target: heißen Kaffee
    search: {may_stay: [coffee, Kaffee]}
arms:
  - {rows: default, counts: [150], seeds: 1}
