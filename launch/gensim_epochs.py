"""Saves gensim's vectors after each epoch: gensim_epochs.py CORPUS WIDTH SEED OUT.npz

It runs in gensim's environment, on Python 3.11 or later.
"""

import sys

import numpy as np
from gensim.models.callbacks import CallbackAny2Vec
from gensim.models.word2vec import Text8Corpus, Word2Vec

if __name__ == "__main__":
    corpus, width, seed, out = sys.argv[1:]
    tables, callback = [], CallbackAny2Vec()
    callback.on_epoch_end = lambda model: tables.append(model.wv.vectors.copy())
    model = Word2Vec(Text8Corpus(corpus), vector_size=int(width), seed=int(seed), callbacks=[callback])
    words = "\n".join(model.wv.index_to_key)
    np.savez(out, words=words, counts=model.wv.expandos["count"], sample=model.sample, tables=tables)
