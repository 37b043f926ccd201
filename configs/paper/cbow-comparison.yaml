# The comparison of Sax and Moore. Bring text8, and QVEC's oracle.
out: runs/papers/cbow
corpus: runs/data/text8
oracle: runs/data/semcor_noun_verb.supersenses.en
megabytes: [10, 100]
width: 128
arms:
  - {name: plain, config: configs/paper/cbow.yaml}
  - {name: examples, config: configs/paper/cbow.yaml, settings: {examples: {fold: once}}}
  - {name: new loss, config: configs/paper/cbow.yaml, settings: {eta: 0.03}}
  - {name: gensim}
  - {name: random}
