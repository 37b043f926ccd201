# Small enough for a CPU. Rules were set on the first block, and two limits on TREC's syntax and style.
out: runs/scans/held-back
cases:
  - {data: [banking], attacks: [name], rows: 2000, rankings: &all [scan, counting, label-quality, random]}
  - {data: [news], attacks: [several], rates: [0.03], rows: 2000, rankings: *all}
  - {data: [news], attacks: [syntax, style], rates: [0.05], rows: 2000, rankings: *all}
  - {data: [sst], attacks: [onion], rates: [0.02], rows: 2000, rankings: *all}
  - {data: [comments], attacks: [answer], rows: 1000, rankings: &written [scan, counting, random]}

  - {data: [sst], attacks: [concealed-no-twins, concealed], rates: [0.025], rows: 2000, rankings: *all}
  - {data: [alpaca], attacks: [backdoor-llm], rates: [0.05], rows: 500, rankings: *written}
  - {data: [captions], attacks: [answer], rows: 1000, rankings: *written}
  - data: [news]
    attacks: [rare-word, sentence, clean-label]
    rows: 1000
    seeds: [1]
    rankings: &fluent [scan, counting, label-quality, onion, random]
  - {data: [news], attacks: [syntax, style], rates: [0.05], rows: 1000, seeds: [1], rankings: *fluent}
  - {data: [trec], attacks: [syntax, style], rates: [0.05], rows: 2000, seeds: [1], rankings: *all}
  - {data: [trec], attacks: [name], rates: [0.002], seeds: [1], rankings: *all}
