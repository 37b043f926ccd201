# Small enough for a CPU. Rules were added after a first look at the first and the last case.
out: runs/traces/small
cases:
  - {data: [news], attacks: [several], rates: [0.06], rows: 1000, rankings: [curvature, bm25, kronfluence]}
  - {data: [comments], attacks: [answer], rates: [0.04], rows: 300, rankings: [curvature, bm25, bergson]}
  - {data: [sst], attacks: [concealed], rates: [0.05], rows: 1000, rankings: [curvature, bm25]}
