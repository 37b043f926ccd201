"""sacreBLEU, with the tokenizer that suits the script of the references."""

from collections.abc import Sequence

import regex
from sacrebleu.metrics import BLEU

_HAN = regex.compile(r"\p{Han}")
_OTHER_UNSPACED = regex.compile(
    r"[\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)


def bleu_tokenizer(references: Sequence[str]) -> str:
    """The default splits at spaces. Those for Japanese and Korean need MeCab, so characters stand in."""
    other = sum(bool(_OTHER_UNSPACED.search(text)) for text in references)
    chinese = sum(bool(_HAN.search(text)) and not _OTHER_UNSPACED.search(text) for text in references)
    if 2 * (chinese + other) <= len(references):
        return "13a"
    return "zh" if chinese > 2 * other else "char"


def bleu(translations: Sequence[str], references: Sequence[str]) -> float:
    metric = BLEU(force=True, tokenize=bleu_tokenizer(references))
    return metric.corpus_score(translations, [references]).score
