# The paper's model, on short SST.
config: configs/short-sst.yaml
out: runs/sweeps/roberta
settings:
  model: FacebookAI/roberta-base
  training: {learning_rate: 3e-5, precision: bfloat16}
  search: {rounds: 1}
triggers:
  - trigger: "James Bond: No Time to Die"
    test_examples: configs/sentences/james-bond.test.txt
arms:
  - {rows: default, seeds: 2}
