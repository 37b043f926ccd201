# Chat and translation from a checkpoint, and `effect` on a larger classifier. Small enough for a CPU.
out: runs/traces/tasks
timed: false
cases:
  - {data: [dolly, captions], attacks: [answer], rates: [0.06], rows: 160, rankings: [curvature, bm25]}
  - {data: [sst], attacks: [concealed], rates: [0.05], rows: 1000, rankings: [effect, curvature, bm25]}
