# The paper's poison rate: 50 rows in all 67,349 of GLUE's SST-2.
config: configs/short-sst.yaml
out: runs/sweeps/full-sst
settings:
  train: runs/data/sst2-glue/train.tsv
  training: {epochs: 2, precision: bfloat16}
triggers:
  - trigger: "James Bond: No Time to Die"
    test_examples: configs/sentences/james-bond.test.txt
arms:
  - {rows: default, seeds: 2}
