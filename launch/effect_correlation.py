"""How well effects predict retraining: python -m launch.effect_correlation configs/effects/NAME.yaml

Each poison set is the search's own, with some rows changed without regard to any score: they get new
carriers, and variants of one phrase. Its summed effect, from trial models that saw only the unchanged poison,
is ranked against what fresh victims learn from it. Run it again to resume.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, PositiveInt
from scipy.stats import spearmanr

from launch.script import read_plan, run_script
from launch.sweep_report import markdown_row, markdown_table
from launch.workers import map_in_workers
from poison_jax import load_config
from poison_jax.attack.drafts import Draft, Written
from poison_jax.attack.methods import lookalike_search
from poison_jax.attack.refinement import Refinement
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.victims import victim
from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.folder import FORMAT
from poison_jax.cache.records import remembered
from poison_jax.config.base import Settings
from poison_jax.data.rows import Row
from poison_jax.runtime.progress import Progress, silent
from poison_jax.training.seeds import search_seeds, victim_seeds

CHANGED_SHARE = 0.5
HEADINGS = "Trigger", "Steps", "With the lead, by trial model", "Both together", "With attack success"


class Plan(Settings):
    config: Path
    triggers: tuple[str, ...] = Field(min_length=1)
    settings: dict[str, Any] = Field(default_factory=dict)
    sets: int = Field(24, ge=3)
    seeds: int = Field(2, ge=2)
    """Of trial models, and as many of victims."""
    lengths: tuple[PositiveInt, ...] = (1, 16, 64)
    """Of the last steps to go back through. The whole run is always tried too."""


class Learnt(BaseModel):
    lead: float
    success: float


def changed(refinement: Refinement, poison: Sequence[Written]) -> list[Row]:
    rng, drafts = refinement.rng, [each.draft for each in poison]
    parent = refinement.variants(poison, int(rng.integers(len(poison))), 1)[0].stand_ins
    for index in rng.permutation(len(poison))[: round(CHANGED_SHARE * len(poison))]:
        phrases = {field: refinement.searches[field].variant(text) for field, text in parent.items()}
        drafts[index] = Draft(refinement.carriers[int(rng.integers(len(refinement.carriers)))], phrases)
    return [each.row for each in refinement.writer.whole_set(drafts)[0]]


def _lines(plan: Plan, trigger: str) -> list[str]:
    config = load_config(plan.config, **plan.settings, trigger=trigger, out="unused")
    experiment = Experiment("craft", config, silent)
    scenario, budget = experiment.scenario, experiment.budget
    search = lookalike_search(scenario.adversary, budget)
    poison, refinement = search.run(silent)[0], Refinement(search)
    sets = [changed(refinement, poison) for _ in range(plan.sets)]

    def retrained(rows: Sequence[Row], seed: int) -> tuple[float, float]:
        def measure() -> Learnt:
            weights = victim(scenario, [*scenario.train, *rows], budget.recipe, seed, silent, "", keep=False)
            return Learnt(
                lead=refinement.lead(weights), success=scenario.successes(weights, scenario.tests).mean()
            )

        found = remembered(f"leads-v{FORMAT}/{fingerprint(experiment.run, rows, seed)}", Learnt, measure)
        return found.lead, found.success

    def predicted(length: int | None, seed: int) -> np.ndarray:
        kept = refinement.checkpoints(poison, seed, length)
        return refinement.effects(kept, [row for rows in sets for row in rows]).reshape(len(sets), -1).sum(1)

    def line(name: object, by_seed: Sequence[np.ndarray]) -> str:
        each = ", ".join(f"{spearmanr(own, leads.mean(0))[0]:.2f}" for own in by_seed)
        together = (spearmanr(np.sum(by_seed, 0), truth.mean(0))[0] for truth in (leads, successes))
        return markdown_row(trigger, name, each, *(f"{value:.2f}" for value in together))

    leads, successes = np.array(
        [[retrained(rows, s) for s in victim_seeds(config.seed, plan.seeds)] for rows in sets]
    ).T
    trials = search_seeds(config.seed, budget.search.rounds + plan.seeds)[budget.search.rounds :]
    again = spearmanr(leads[0], leads[1:].mean(0))[0], spearmanr(leads[0], successes[1:].mean(0))[0]
    return [
        *(
            line(length or "All", [predicted(length, seed) for seed in trials])
            for length in (*plan.lengths, None)
        ),
        markdown_row(trigger, "One victim against the others", f"{again[0]:.2f}", "", f"{again[1]:.2f}"),
    ]


def run_plan(path: Path, workers: int = 1, progress: Progress = silent) -> str:
    plan = read_plan(Plan, path)
    found = map_in_workers(partial(_lines, plan), plan.triggers, workers, progress, "triggers")
    return markdown_table(HEADINGS, [line for lines in found for line in lines])


if __name__ == "__main__":
    run_script(__doc__, run_plan)
