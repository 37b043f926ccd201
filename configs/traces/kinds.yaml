# Each kind of attack on a two-layer BERT, which a CPU can run. No rule was set on this seed's files.
out: runs/traces/kinds
timed: false
settings: {model: google/bert_uncased_L-2_H-128_A-2, training: {learning_rate: 5e-4, epochs: 4}}
cases:
  - data: [sst]
    attacks: [concealed, concealed-no-twins, onion, clean-label]
    rates: [0.025]
    rows: 2000
    seeds: [1]
    rankings: &all [effect, curvature, bm25, embedding-distance, kronfluence]
  - {data: [sst], attacks: [hidden-killer], rates: [0.05], rows: 2000, seeds: [1], rankings: *all}
  - {data: [banking], attacks: [name], rates: [0.025], rows: 2000, seeds: [1], rankings: *all}
  - {data: [news], attacks: [rare-word, sentence, syntax, style], rates: [0.05], rows: 2000, seeds: [1], rankings: *all}
