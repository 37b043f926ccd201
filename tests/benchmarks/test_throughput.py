import psutil
import pytest

from benchmarks import many_steps_race, training_race
from benchmarks.race import Contestant, race
from benchmarks.search_race import LITERAL, ONE_ROW, OURS, SearchRace
from benchmarks.throughput import PEERS, ratios
from benchmarks.whole_command import measure_module
from benchmarks.workload import Workload
from poison_jax.tasks.batches import Example


@pytest.fixture(scope="module")
def work(tiny_folder, sample):
    return Workload(tiny_folder, sample)


def test_every_peer_computes_what_we_do_and_a_wrong_one_stops_the_run(work, monkeypatch):
    search = SearchRace(work, 2)
    timed = search.contestants(compiling=False) + training_race.contestants(work, 1, compiling=False)
    timed += many_steps_race.contestants(work, 2, compiling=False)
    race(timed, 1)
    assert ratios(timed).keys() == PEERS.keys() - {"lora_vs_torch"}
    right = training_race.padded
    monkeypatch.setattr(training_race, "padded", lambda model, rows: right(model, rows[:1]))
    with pytest.raises(SystemExit, match="disagree"):
        training_race.contestants(work, 1, compiling=False)


def test_a_ratio_is_against_the_fastest_peer_s_median():
    seconds = {OURS: [1, 2, 9], "torch.func": [8], "torch.compile": [6], LITERAL: [50], "transformers": [3]}
    seconds |= {ONE_ROW: [10], "peft": [5]}
    works = {work for work, *_ in PEERS.values()}
    timed = [
        Contestant(work, name, print, 1, times=times) for work in works for name, times in seconds.items()
    ]
    assert list(ratios(timed).values()) == [25, 5, 3, 25, 5, 3, 3, 1.5, 2.5]


def test_operations_are_counted_for_real_tokens_only(work):
    by_token, by_row = 2 * 32 * 32, 3 * 32 * 32 + 2 * 32 * 64 + 32 * 2
    assert work.forward_operations([Example({"text": [1] * 5}, 0)]) == 2 * (5 * by_token + by_row)


def test_a_command_s_peak_memory_is_its_own():
    grown = measure_module(["timeit", "-n1", "-r1", "b'x' * 100_000_000"], {}).peak_bytes
    assert 100e6 < grown < 150e6 < psutil.Process().memory_info().rss
