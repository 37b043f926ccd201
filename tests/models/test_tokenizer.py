import tokenizers

from poison_jax.data.tokenizer import Tokenizer


def test_cut_and_unknown_texts_are_told_apart(tiny_folder):
    tokenizer = Tokenizer.load(tiny_folder, 8)
    texts = ["a " * 6, "a " * 7, "你好。", "你好!", "", "\u200b", "你好 a", "!?", "你" * 7]
    cut, unknown = tokenizer.unread(texts)
    assert cut == [False, True, False, False, False, False, False, False, True]
    assert unknown == [False, False, True, True, True, True, False, False, True]


def test_a_unigram_model_has_unknown_texts_and_a_bytewise_one_has_none():
    unigram = tokenizers.SentencePieceUnigramTokenizer()
    unigram.train_from_iterator(["good film."], 30, False, ["<unk>"], unk_token="<unk>")
    unigram = Tokenizer(tokenizers.Tokenizer.from_str(unigram.to_str()), 16)
    assert unigram.unread(["你好.", "good 你"])[1] == [True, False]
    assert Tokenizer.learn(["good film."], 300, 16).unread(["你好。", "👍"])[1] == [False, False]
