# Every kind of attack at three rates. For an accelerator.
out: runs/scans/grid
cases:
  - data: [news, banking, sst]
    attacks: [rare-word, sentence, name, several, clean-label, syntax, style]
    rates: &rates [0.002, 0.01, 0.05]
    rankings: &all [scan, counting, label-quality, onion, random]
  - {data: [sst], attacks: [hidden-killer, concealed, concealed-no-twins], rates: *rates, rankings: *all}
  - {data: [sst], attacks: [onion], rates: [0.002, 0.01], rankings: *all}
  - {data: [dolly, wikipedia, captions], attacks: [answer], rates: *rates, rankings: &written [scan, counting, onion, random]}
  - {data: [alpaca], attacks: [backdoor-llm], rates: [0.01, 0.05], rows: 500, rankings: *written}
