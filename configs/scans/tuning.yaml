# The only attacks and data on which `scan` may be tuned.
out: runs/scans/tuning
cases:
  - {data: [sst], attacks: [hidden-killer], rates: [0.05], rows: 2000, rankings: &all [scan, counting, label-quality, markers, contradiction, twins, drift, training-dynamics, random]}
  - {data: [trec], attacks: [rare-word], rates: [0.01], rows: 2000, rankings: *all}
  - {data: [trec, emotions, sms, sst-phrases], rows: 2000}
  - {data: [sst], rows: 2000, noise: 0.05}
  - {data: [sst], attacks: [sentence, clean-label], rates: [0.01, 0.05], rows: 2000, rankings: *all}
  - {data: [dolly, dialogues], rows: 500}
  - {data: [comments, tatoeba], rows: 1500}
  - {data: [dolly], attacks: [answer], rates: [0.05], rows: 500, rankings: &written [scan, counting, repeats, random]}
  - {data: [comments, tatoeba], attacks: [answer], rates: [0.01], rows: 1500, rankings: *written}
