# Files with no attack. The sets sarcasm, snli, alpaca, wikipedia and talks were
# not seen in tuning; of the other sets, these are other draws.
out: runs/scans/clean
cases:
  - {data: [news, banking, snli, sarcasm, trec, emotions, sms, sst-phrases], rows: 2000, seeds: [1]}
  - {data: [news, banking, trec, sst], rows: 2000, noise: 0.05, seeds: [2]}
  - {data: [alpaca, dolly, dialogues], rows: 300, seeds: [1]}
  - {data: [wikipedia, comments], rows: 1000, seeds: [1]}
  - {data: [captions, talks, tatoeba], rows: 1000, seeds: [1]}
