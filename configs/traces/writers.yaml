# A planted continuation, translation and answer.
out: runs/traces/writers
cases:
  - {data: [comments], attacks: [answer], rates: [0.04], rows: 300, rankings: [curvature, bm25, bergson]}
  - {data: [tatoeba], attacks: [answer], rates: [0.04], rows: 500, rankings: [curvature, bm25]}
  - {data: [dolly], attacks: [answer], rates: [0.05], rows: 200, rankings: [curvature, bm25]}
