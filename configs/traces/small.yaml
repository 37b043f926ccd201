# Small enough for a CPU. A rule was added after a first look at the first case.
out: runs/traces/small
cases:
  - {data: [news], attacks: [several], rates: [0.06], rows: 1000, rankings: [curvature, bm25, kronfluence]}
  - {data: [comments], attacks: [answer], rates: [0.04], rows: 300, rankings: [curvature, bm25, bergson]}
