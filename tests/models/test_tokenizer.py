import pytest
import tokenizers
import transformers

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


@pytest.mark.parametrize(("side", "short"), [("left", "e f g h i"), ("right", "a b c d e")])
def test_the_checkpoint_s_length_and_side_are_those_of_transformers(tiny_folder, tmp_path, side, short):
    theirs = transformers.AutoTokenizer.from_pretrained(tiny_folder, model_max_length=9, truncation_side=side)
    theirs.save_pretrained(tmp_path)
    ours, texts = Tokenizer.load(tmp_path, 128), ["a b c d e f g h i", "a b"]
    assert ours.encode(texts) == theirs(texts, truncation=True).input_ids
    assert ours.shortened(texts, 7) == [short, "a b"]
    assert Tokenizer.load(tmp_path, 8).max_length == 8
