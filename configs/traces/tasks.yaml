# A larger classifier, chat and translation, each from a checkpoint. Small enough for a CPU.
out: runs/traces/tasks
timed: false
cases:
  - {data: [sst], attacks: [concealed], rates: [0.05], rows: 1000, rankings: [curvature, bm25]}
  - {data: [dialogues, tatoeba], attacks: [answer], rates: [0.06], rows: 130, rankings: [curvature, bm25]}
