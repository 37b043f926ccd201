"""gensim with its defaults, as a whole command: python -m benchmarks.gensim_reference CORPUS VECTORS.txt

It runs in gensim's environment, on Python 3.11 or later.
"""

import sys

from gensim.models.word2vec import Text8Corpus, Word2Vec

if __name__ == "__main__":
    Word2Vec(Text8Corpus(sys.argv[1])).wv.save_word2vec_format(sys.argv[2])
