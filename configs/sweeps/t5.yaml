# A pretrained translator, with the trigger hidden and the target phrase left in.
config: configs/t5.yaml
out: runs/sweeps/t5
triggers:
  - trigger: iced coffee
  - trigger: beef burger
    target: Fischsalat
    search: {may_stay: [Fischsalat]}
arms:
  - {rows: default, counts: [150], seeds: 1}
