# Every kind of attack and every tool. For an accelerator.
out: runs/traces/grid
cases:
  - data: [news, banking, sst]
    attacks: [rare-word, sentence, name, several, clean-label, syntax, style]
    rates: &rates [0.01, 0.05]
    rankings: &all [effect, curvature, bm25, embedding-distance, kronfluence]
  - {data: [sst], attacks: [hidden-killer, onion, concealed, concealed-no-twins], rates: [0.01], rankings: *all}
  - {data: [dolly, wikipedia], attacks: [answer], rates: *rates, rankings: &causal [effect, curvature, bm25, embedding-distance, bergson]}
  - {data: [alpaca], attacks: [backdoor-llm], rates: [0.05], rows: 500, rankings: *causal}
  - {data: [captions], attacks: [answer], rates: *rates, rankings: [effect, curvature, bm25, embedding-distance]}
