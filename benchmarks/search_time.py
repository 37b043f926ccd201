"""Time to craft 50 poison rows against four members: python -m benchmarks.search_time [--model NAME]

The first run of each method compiles, and the median of the next three is reported. `paper` is given its
members, which are not trained here, since their weights do not change the work. `default` trains its four
trial models within the time.
"""

import argparse
import os
import statistics
import tempfile
from functools import partial
from pathlib import Path

import jax

from benchmarks.race import Contestant, race
from benchmarks.workload import add_model_flags, save_model, sentences, sentences_file
from poison_jax import load_config
from poison_jax.attack.methods import craft_poison
from poison_jax.audit.plan import budget, resolve
from poison_jax.audit.scenarios.registry import load_scenario
from poison_jax.config.sections import Method
from poison_jax.runtime import hardware
from poison_jax.tasks.weights import stacked

MEMBERS, REPEATS = 4, 3


def time_searches(model: Path, methods: list[Method]) -> None:
    data = {"train": str(sentences_file()), "target": sentences().labels[1], "trigger": "James Bond"}
    config = load_config(**data, model=str(model), out=model, search={"members": MEMBERS, "rounds": MEMBERS})
    scenario = load_scenario(config)
    config = resolve(config, scenario)
    members = stacked([scenario.task.learner.init(jax.random.key(seed)) for seed in range(MEMBERS)])

    def search(method: Method) -> None:
        with tempfile.TemporaryDirectory() as empty:
            os.environ["POISON_JAX_CACHE"] = empty
            craft_poison(method, scenario.adversary, budget(config), lambda: members)

    print(f"{config.count} rows, {MEMBERS} members with {config.search.batches} clean batches each")
    for method in methods:
        timed = Contestant("search", method, partial(search, method), config.count)
        race([timed], REPEATS)
        print(
            f"{method}: {statistics.median(timed.times):.1f} s; the first {timed.first_call:.1f} s",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_model_flags(parser)
    parser.add_argument("--methods", nargs="+", choices=["paper", "default"], default=["paper", "default"])
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        described = save_model(flags, sentences(), Path(folder))
        print(f"{described} on {hardware.describe()}")
        time_searches(Path(folder), flags.methods)
    if hardware.on_accelerator():
        print(
            f"Peak device memory: {jax.local_devices()[0].memory_stats()['peak_bytes_in_use'] / 1e9:.1f} GB"
        )


if __name__ == "__main__":
    main()
