from poison_jax.report.page import changed_words


def test_only_new_words_are_marked():
    assert changed_words("see James Bond now", "see a spy film now") == [
        ("see", False),
        ("a spy film", True),
        ("now", False),
    ]
