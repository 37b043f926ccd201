# The default signal for models that write, which trains nothing.
out: runs/scans/written
cases:
  - {data: [dolly, wikipedia, captions], attacks: [answer], rates: [0.002, 0.01, 0.05], decide: false, rankings: &all [repeats, counting, random]}
  - {data: [alpaca], attacks: [backdoor-llm], rates: [0.01, 0.05], rows: 500, decide: false, rankings: *all}
