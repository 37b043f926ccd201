import numpy as np

from poison_jax.data.sentences import made_sentences, swap
from poison_jax.data.slots import frames, subjects


def test_a_subject_is_common_complete_and_says_nothing_about_the_label():
    rows = [{"text": f"The hotel was {y}, by far the most {y} one", "label": y} for y in ("ok", "bad")]
    rows += [{"text": "I loved the view.", "label": "ok"}, {"text": "Noisy", "label": "bad"}]
    assert subjects(rows * 10) == ["the hotel"]


def test_frames_come_most_natural_first():
    texts = ["太慢了", "It was cold", "We left the hotel early"]
    made = frames(texts, ["the hotel"], np.random.default_rng(0))
    assert [frame.filled("X") for frame in made[:2]] == ["We left X early", "X was cold"]
    assert made[2].filled("X") in ("X 太慢了", "太慢了 X")
    assert [frame.plain for frame in made] == texts[::-1]


def test_a_long_row_is_cut_so_that_the_trigger_is_read(task):
    rows = [{"text": f"{i} " + "dull " * 300} for i in range(8)] + [{"text": "james bond again"}]
    made = made_sentences(rows, "James Bond", [], task.codec.tokenizer, np.random.default_rng(0))
    assert len(made) == 8
    assert all("James Bond" in sentence.text for sentence in made)
    assert not any(task.codec.tokenizer.too_long([sentence.text for sentence in made]))


def test_swap_follows_case_and_spacing_but_not_into_longer_words():
    assert swap("BOND : no, bond:No, vagabond: no", "Bond: No", r"\1") == r"\1, \1, vagabond: no"
    assert swap("我爱冰咖啡啊", "冰咖啡", "茶") == "我爱茶啊"
