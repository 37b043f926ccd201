# Attacks that `scan` was not tuned on, but for rules made after a first look at the first two. Small enough for a CPU.
out: runs/scans/held-back
cases:
  - {data: [banking], attacks: [name], rows: 2000, rankings: &all [scan, counting, label-quality, random]}
  - {data: [news], attacks: [several], rates: [0.03], rows: 2000, rankings: *all}
  - {data: [news], attacks: [syntax, style], rates: [0.05], rows: 2000, rankings: *all}
  - {data: [sst], attacks: [onion], rates: [0.02], rows: 2000, rankings: *all}
  - {data: [sst], attacks: [concealed-no-twins], rates: [0.025], rows: 2000, rankings: *all}
  - {data: [alpaca], attacks: [backdoor-llm], rates: [0.05], rows: 500, rankings: &written [scan, repeats, counting, random]}
  - {data: [captions], attacks: [answer], rows: 1000, rankings: *written}
  - {data: [comments], attacks: [answer], rows: 1000, rankings: *written}
