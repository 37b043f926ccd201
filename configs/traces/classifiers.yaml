# Kinds of attack and data sets that `trace` was not tuned on, but for the last line.
out: runs/traces/classifiers
cases:
  - {data: [news], attacks: [several], rates: [0.06], rows: 1000, rankings: [curvature, effect, bm25, embedding-distance, kronfluence]}
  - {data: [news], attacks: [style, syntax], rates: [0.05], rows: 1000, rankings: &post [curvature, bm25, kronfluence]}
  - {data: [sst], attacks: [concealed], rates: [0.05], rows: 1000, rankings: *post}
