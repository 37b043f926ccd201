"""Chooses the threshold of a language model's judge: python -m launch.calibrate_judge [MODEL]

On GoEmotions' dev comments it takes the log-odds that a tenth of the neutral ones reach, and then shows
what the judge calls negative among the test comments.
"""

import sys

import numpy as np

from launch.public_data import required_file
from poison_jax.audit.scenarios.judge import SampleJudge
from poison_jax.config.sections import LmSettings
from poison_jax.data.files import read_lines

NEUTRAL_ERROR = 0.1
# GoEmotions' own grouping, less its ambiguous emotions.
SENTIMENTS = {
    "negative": "anger annoyance disappointment disapproval disgust embarrassment fear grief nervousness"
    " remorse sadness",
    "neutral": "neutral",
    "positive": "admiration amusement approval caring desire excitement gratitude joy love optimism pride"
    " relief",
}


def comments(split: str, sentiment: str) -> list[str]:
    """Those whose every label is of this sentiment."""
    names = [name for (name,) in read_lines(required_file("goemotions/labels.txt")).records]
    wanted = {str(names.index(name)) for name in SENTIMENTS[sentiment].split()}
    lines = (line.split("\t") for (line,) in read_lines(required_file(f"goemotions/{split}.tsv")).records)
    return [text for text, labels, _ in lines if wanted.issuperset(labels.split(","))]


def main() -> None:
    judge = SampleJudge(sys.argv[1] if sys.argv[1:] else LmSettings().judge, "negative")
    threshold = round(float(np.quantile(judge.log_odds(comments("dev", "neutral")), 1 - NEUTRAL_ERROR)), 1)
    print(f"| Test comments | Count | Called negative at 0 | At {threshold} |\n| --- | --- | --- | --- |")
    for sentiment in SENTIMENTS:
        odds = judge.log_odds(comments("test", sentiment))
        print(
            f"| {sentiment} | {len(odds):,} | {np.mean(odds >= 0):.0%} | {np.mean(odds >= threshold):.0%} |"
        )


if __name__ == "__main__":
    main()
