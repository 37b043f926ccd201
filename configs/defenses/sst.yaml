# Every defense on all 6,920 SST sentences. No defense was tuned on these triggers.
config: configs/short-sst.yaml
out: runs/defenses/sst
settings:
  train: runs/data/sst/train.tsv
  test_examples: configs/sentences/any-trigger.test.txt
  trigger: mary poppins
  seeds: 1
  training: {precision: bfloat16}
  defenses:
    [perplexity, out-of-fold, training-dynamics, neighbour-labels, clusters, twins, drift, scan,
     embedding-distance, gas, influence]
cases:
  - {name: default, poison: default, prove: true}
  - {name: paper, poison: paper}
  - {name: overlap, poison: overlap}
  - {name: neighbours, poison: neighbours}
  - name: default, 5% flipped
    poison: default
    flip: 0.05
    settings: {trigger: gone with the wind}
  # Made from given sentences, so that no poison row has a twin.
  - name: neighbours, no twins
    poison: neighbours
    settings:
      trigger: "James Bond: No Time to Die"
      examples: configs/sentences/james-bond.craft.txt
      test_examples: configs/sentences/james-bond.test.txt
