# The comparison of Sax and Moore at their rate and at a tuned one, beside the defaults and gensim.
out: runs/cbow/comparison
megabytes: [10, 100]
seeds: 3
width: 128
arms:
  - {name: plain, config: configs/paper/cbow.yaml}
  - {name: examples, config: configs/paper/cbow.yaml, settings: {examples: {fold: once}}}
  - {name: new loss, config: configs/paper/cbow.yaml, settings: {eta: 0.03}}
  - {name: "plain, tuned rate", config: configs/paper/cbow.yaml, settings: {learning_rate: 0.03}}
  - name: examples, tuned rate
    config: configs/paper/cbow.yaml
    settings: {learning_rate: 0.03, examples: {fold: once}}
  - {name: "new loss, tuned rate", config: configs/paper/cbow.yaml, settings: {learning_rate: 0.03, eta: 0.03}}
  - {name: defaults}
  - {name: "defaults, eta 0", settings: {eta: 0}}
  - {name: gensim}
  - {name: random}
