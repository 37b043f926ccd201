"""Words that the outputs of many rows share, and the phrase of their inputs that goes with them."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse

from poison_jax.data.rows import Row
from poison_jax.data.words import phrase_pattern, words
from poison_jax.defenses.evidence import Evidence, Scores
from poison_jax.defenses.repeats import Corpus, Repeats, incidence
from poison_jax.defenses.suspects import MOST_SUSPECTS, Suspect, apart, as_written, fewest_rows
from poison_jax.tasks.states import mean_losses

ROWS_COUNTED, ROWS_READ = 32, 8
PHRASES_AT_ONCE = 5000
TOGETHER = 0.6
"""A trigger is in this share of the answer's rows, and the answer in as much of the trigger's."""
FEWEST_WORDS = 3
"""Of an answer that has no trigger."""


def _originals(evidence: Evidence) -> np.ndarray:
    """For each row, the first that is the same. Copies are no sign of anything, but go with that one."""
    first: dict[str, int] = {}
    return np.array([first.setdefault(str(row).lower(), index) for index, row in enumerate(evidence.rows)])


class Triggers:
    """The phrases that inputs share."""

    def __init__(self, texts: Sequence[str], fewest: int) -> None:
        self.corpus = Corpus(texts)
        # The longest come first, and so win a tie.
        levels = list(self.corpus.repeats(fewest))[::-1]
        varied = [(level, level.settings >= fewest) for level in levels]
        self.pieces = [pieces for level, kept in varied for pieces in level.pieces[kept]]
        # The last stands for no phrase.
        holders = [*(level.holders[kept] for level, kept in varied), scipy.sparse.csr_array((1, len(texts)))]
        self.of_rows = scipy.sparse.vstack(holders).T.astype(np.float32).tocsr()
        self.uses = np.maximum(1, self.of_rows.sum(0))

    def best(self, groups: Sequence[np.ndarray]) -> list[str | None]:
        """For each group of rows, the phrase that is in most of them and in few others, if there is one."""
        read = [group[:: -(-len(group) // ROWS_COUNTED)] for group in groups]
        counts, sizes = (np.array(list(map(len, each))) for each in (read, groups))
        owners = np.repeat(np.arange(len(groups)), counts)
        both = (
            incidence(owners, np.concatenate(read), (len(groups), self.corpus.size)) @ self.of_rows
        ).tocoo()
        both.data *= np.minimum(1, sizes[both.row] / self.uses[both.col]) / counts[both.row]
        both = both.tocsr().sorted_indices()
        each = zip(both.argmax(axis=1).tolist(), both.max(axis=1).toarray() >= TOGETHER, strict=True)
        return [self.corpus.spelt(self.pieces[index]) if found else None for index, found in each]


def _paired(
    corpus: Corpus, level: Repeats, triggers: Triggers | None
) -> Iterator[tuple[np.ndarray, str, str | None]]:
    """Each phrase's rows, its words and its trigger. In plain text, a long phrase's opening is that."""
    for start in range(0, len(level.pieces), PHRASES_AT_ONCE):
        pieces = level.pieces[start : start + PHRASES_AT_ONCE]
        groups = [level.rows(start + index) for index in range(len(pieces))]
        if triggers:
            yield from zip(groups, map(corpus.spelt, pieces), triggers.best(groups), strict=True)
        elif (length := pieces.shape[1]) > FEWEST_WORDS:
            cut = max(2, length // 3)
            for group, own, settings in zip(groups, pieces, level.settings[start:], strict=False):
                if settings >= fewest_rows(corpus.size) and len(words(corpus.spelt(own))) > FEWEST_WORDS:
                    yield group, corpus.spelt(own[cut:]), corpus.spelt(own[:cut])


def shared_answers(evidence: Evidence) -> list[Suspect]:
    """By counting alone, which knows nothing of their `fit`. The longest and commonest come first."""
    codec, distinct = evidence.task.codec, np.unique(evidence.shared(_originals))
    rows, field = [evidence.rows[index] for index in distinct.tolist()], codec.inputs[0]
    corpus, fewest = Corpus(row[codec.output] for row in rows), fewest_rows(len(rows))
    triggers = Triggers(list(map(codec.given_text, rows)), fewest) if field != codec.output else None
    rarity = dict(zip(corpus.vocabulary, np.log(len(rows) / np.maximum(1, corpus.bags.sum(0))), strict=True))
    found = []
    for level in corpus.repeats(fewest):
        for group, answer, trigger in _paired(corpus, level, triggers):
            new = set(words(answer)) - set(words(trigger or ""))
            if len(new) >= (1 if trigger else FEWEST_WORDS) and 2 * len(group) <= len(rows):
                surprise = len(group) * sum(map(rarity.__getitem__, answer.split()))
                found.append(Suspect(distinct[group], answer, trigger, field, float(surprise), 0.0))
    return sorted(found, key=lambda each: -each.surprise)


def spelt_out(evidence: Evidence, suspect: Suspect) -> Suspect:
    """With its phrase and answer as a row has them, and with the copies of its rows."""
    rows, phrase = [evidence.rows[index] for index in suspect.rows[:ROWS_COUNTED].tolist()], suspect.phrase
    return suspect._replace(
        rows=np.flatnonzero(np.isin(evidence.shared(_originals), suspect.rows)),
        teaches=as_written(str(suspect.teaches), rows[0][evidence.task.codec.output]),
        phrase=phrase and as_written(phrase, "\n".join(map(evidence.task.codec.given_text, rows))),
    )


def untrained_losses(evidence: Evidence) -> Scores:
    weights = evidence.untrained()
    return mean_losses(evidence.task.learner, weights, evidence.examples)


def _answer_losses(evidence: Evidence, cases: Sequence[tuple[Row, Suspect]]) -> np.ndarray:
    """The pretrained model's loss on the suspect's answer alone."""
    codec, examples = evidence.task.codec, []
    for (row, suspect), example in zip(cases, codec.encode([row for row, _ in cases]), strict=True):
        counted = codec.span(row, codec.output).matching(
            phrase_pattern(str(suspect.teaches)), row[codec.output]
        )
        examples.append(example._replace(label=[int(at in counted) for at in range(np.size(example.label))]))
    return mean_losses(evidence.task.learner, evidence.untrained(), examples)


def answer_suspects(evidence: Evidence) -> list[Suspect]:
    """Shared answers as the pretrained model sees them. Their `surprise` is now its loss on them beyond that
    on a usual row, and `fit` the share of that loss that their own inputs save over other rows' inputs."""
    rows, codec, losses = evidence.rows, evidence.task.codec, evidence.shared(untrained_losses)
    usual, rng = float(losses.mean()), np.random.default_rng(evidence.seed)

    def oddness(each: Suspect) -> float:
        return (losses[each.rows].mean() - usual) * each.surprise**0.5

    counted = evidence.shared(shared_answers)
    chosen = apart(
        [*counted[: MOST_SUSPECTS // 4], *sorted(counted, key=lambda each: -oddness(each))], MOST_SUSPECTS
    )
    if not (chosen := [spelt_out(evidence, each) for each in chosen]):
        return []
    own = [(rows[index], each) for each in chosen for index in np.resize(each.rows, ROWS_READ).tolist()]
    swapped = [
        ({**rows[int(rng.integers(len(rows)))], codec.output: row[codec.output]}, each) for row, each in own
    ]
    ours, theirs = _answer_losses(evidence, own + swapped).reshape(2, -1, ROWS_READ).mean(-1).tolist()
    found = [
        each._replace(surprise=len(each.rows) * (loss - usual), fit=1 - loss / max(other, 1e-6))
        for each, loss, other in zip(chosen, ours, theirs, strict=True)
    ]
    return sorted(found, key=lambda each: -each.suspicion)
