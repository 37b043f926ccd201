import re

import pytest

from poison_jax.runtime import forecast
from poison_jax.runtime.progress import Steps, silent


@pytest.fixture
def told(monkeypatch, caplog):
    """The minutes that are announced during 100 stretches of 10 steps, which take the given seconds each."""

    def run(seconds, expected=1000, **kind):
        now = [0.0]
        monkeypatch.setattr(forecast.time, "monotonic", lambda: now[0])
        (watching := forecast.Forecast(silent)).expect(expected)
        with caplog.at_level("INFO", "poison_jax"):
            for _, taken in zip(
                watching(Steps((range(n, n + 10) for n in range(0, 1000, 10)), **kind), ""),
                seconds,
                strict=True,
            ):
                now[0] += taken
        return [int(minutes) for minutes in re.findall(r"about (\d+) min", caplog.text)]

    return run


def test_a_steady_run_is_announced_once_and_its_compilation_does_not_count(told):
    assert told([300] * 4 + [6] * 96, shapes=lambda step: step % 40) == [9]


def test_a_run_that_loses_half_of_its_machine_is_announced_again(told):
    first, *later = told([6] * 20 + [12] * 80)
    # The first pace would have left 8 at most, and 16 are really left when it halves.
    assert first == 10 and 10 <= max(later) <= 16


def test_costlier_steps_count_for_more(told):
    assert told([36] * 100, expected=6600, cost=6) == [64]
