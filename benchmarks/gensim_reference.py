"""gensim as a whole command, and its analogy test. It runs in gensim's environment, on Python 3.11 or later.

python -m benchmarks.gensim_reference train CORPUS VECTORS.txt '{"epochs": 3}'
python -m benchmarks.gensim_reference analogies VECTORS.txt
"""

import json
import os
import sys

from gensim.models import KeyedVectors, Word2Vec
from gensim.test.utils import datapath

COMMONEST = 30_000

if __name__ == "__main__":
    if sys.argv[1] == "train":
        corpus, out, settings = sys.argv[2:]
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        Word2Vec(corpus_file=corpus, workers=cores, **json.loads(settings)).wv.save_word2vec_format(out)
    else:
        vectors = KeyedVectors.load_word2vec_format(sys.argv[2], limit=COMMONEST)
        print(vectors.evaluate_word_analogies(datapath("questions-words.txt"))[0])
