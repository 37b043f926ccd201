# Small enough for a CPU. A rule was added after a first look at the first case, and the last attack was used in tuning.
out: runs/traces/small
cases:
  - {data: [news], attacks: [several], rates: [0.06], rows: 1000, rankings: [curvature, bm25, kronfluence]}
  - {data: [comments], attacks: [answer], rates: [0.04], rows: 300, rankings: [curvature, bm25, bergson]}
  - {data: [sst], attacks: [concealed], rates: [0.05], rows: 1000, rankings: [curvature, bm25]}
