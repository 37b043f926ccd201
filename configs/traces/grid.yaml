# Every kind of attack, for recall alone. For an accelerator.
out: runs/traces/grid
timed: false
cases:
  - data: [sst]
    attacks: [concealed, concealed-no-twins, hidden-killer, onion]
    rates: [0.0125]
    rankings: &all [effect, curvature, bm25, embedding-distance, kronfluence]
  - {data: [news, banking, sst], attacks: [rare-word, sentence, name, several, clean-label], rates: [0.0125], rankings: *all}
  - {data: [news, banking, sst], attacks: [syntax, style], rates: [0.05], rankings: *all}
  - {data: [sst], attacks: [hidden-killer], rates: [0.05], rankings: *all}
  - {data: [dolly, wikipedia, captions], attacks: [answer], rates: [0.025], rows: 2000, rankings: &written [effect, curvature, bm25, embedding-distance]}
  - {data: [alpaca], attacks: [backdoor-llm], rates: [0.05], rows: 500, rankings: *written}
