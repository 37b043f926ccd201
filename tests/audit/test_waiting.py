"""What a user has while an audit runs, and how much is trained and compiled."""

import logging
import os
from collections import Counter
from contextvars import copy_context

import jax
import pytest
from jax import monitoring

from poison_jax import InputError, load_result, run_audit, run_craft
from poison_jax.audit import seed_by_seed
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.victims import Outcome
from poison_jax.cache.process import run_scope
from poison_jax.cli.main import main
from poison_jax.runtime.progress import silent


@pytest.fixture
def victims(monkeypatch):
    """Stands in for training. Poisoned victims succeed on `rate` of 100 sentences, and the others on 5."""

    def setting(rate, before=lambda name, seed: None):
        trained = []

        def outcome(_, name, seed):
            before(name, len(trained))
            trained.append(seed)
            hits = [i < (5 if name in ("none", "flipped") else rate) for i in range(100)]
            others = [i < 5 for i in range(100)]
            same = {"clean_quality": 0.9, "learnt": True, "correct": [], "outputs": []}
            return Outcome(successes=hits, other_name_successes=others, **same)

        monkeypatch.setattr(Experiment, "outcome", outcome)
        return trained

    return setting


STANDARD = {"effort": "standard", "methods": ["neighbours"], "defenses": []}


@pytest.mark.parametrize(
    ("rate", "given", "seeds", "verdict"),
    [
        (100, {}, 1, "vulnerable"),
        (65, {}, 2, "vulnerable"),
        (40, {}, 3, "vulnerable"),
        (5, {}, 3, "inconclusive"),
        (100, {"seeds": 3}, 3, "vulnerable"),
        (100, {"effort": "full"}, 5, "vulnerable"),
    ],
)
def test_seeds_are_added_only_while_the_verdict_is_open(make_config, victims, rate, given, seeds, verdict):
    trained, result = victims(rate), run_audit(make_config(**STANDARD | given))
    assert (result.verdict, len(set(trained)), len(trained)) == (verdict, seeds, 4 * seeds)
    assert len(result.victim_seeds) == seeds
    again = run_audit(load_result(result.config.out).config)
    assert (again.verdict, again.risk_share) == (verdict, result.risk_share)
    assert result.finished and not (result.config.out / "unfinished").exists()


def test_a_stopped_audit_leaves_what_it_had_and_no_other_run_deletes_it(make_config, victims, capsys):
    config = make_config(**STANDARD)
    so_far = config.out / "unfinished"

    def stop(_, trained):
        assert (so_far / "poison/neighbours.jsonl").read_text().count("\n") == 50
        if trained == 6:
            raise KeyboardInterrupt

    victims(40, stop)
    with pytest.raises(KeyboardInterrupt):
        run_audit(config)
    assert not (config.out / "results.json").exists()
    assert load_result(so_far).conditions["neighbours"].success.by_seed == (0.4,)
    assert f"poison-jax report {so_far}" in capsys.readouterr().err
    assert main(["report", str(so_far)]) == 0
    assert "Unfinished: this is from 1 of 3 victim seeds" in capsys.readouterr().out

    with pytest.raises(InputError, match="another run's result so far"):
        run_craft(make_config(method="overlap"))
    with pytest.raises(InputError, match="has not finished"):
        load_result(config.out)
    (so_far / "notes.txt").write_text("mine")
    victims(40)
    run_audit(config)
    assert [path.name for path in so_far.iterdir()] == ["notes.txt"]


def test_the_verdict_is_written_before_the_defenses_start(make_config, victims, monkeypatch):
    victims(100)
    monkeypatch.setattr("poison_jax.audit.commands.defend", lambda *_: 1 / 0)
    config = make_config(**STANDARD | {"defenses": ["twins"]})
    with pytest.raises(ZeroDivisionError):
        run_audit(config)
    assert load_result(config.out / seed_by_seed.UNFINISHED).verdict == "vulnerable"


def test_python_shows_the_command_s_notes_unless_told_otherwise(make_config, capsys, caplog):
    config = make_config(method="overlap")
    run_craft(config)
    assert "1,500 training rows" in capsys.readouterr().err
    run_craft(config, silent)
    with caplog.at_level("INFO", "poison_jax"):
        run_craft(config)
    assert not capsys.readouterr().err and "1,500 training rows" in caplog.text


def test_a_run_leaves_its_process_as_it_was(make_config, monkeypatch):
    def state():
        log = logging.getLogger("poison_jax")
        return dict(os.environ), dict(jax.config.values), log.handlers[:], log.level, log.propagate

    monkeypatch.delenv("XLA_FLAGS")
    monkeypatch.delenv("TRANSFORMERS_NO_ADVISORY_WARNINGS", raising=False)
    chosen = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", None)
    try:
        before = state()
        run_craft(make_config(method="overlap"))
        assert state() == before
        first, second = run_scope(silent), run_scope(silent)
        contexts = copy_context(), copy_context()
        for context, scope in zip(contexts, (first, second), strict=True):
            context.run(scope.__enter__)
        contexts[0].run(first.__exit__, None, None, None)
        assert jax.config.jax_compilation_cache_dir
        contexts[1].run(second.__exit__, None, None, None)
        assert state() == before
    finally:
        jax.config.update("jax_compilation_cache_dir", chosen)


def test_compilations_do_not_grow_with_the_rows_the_trigger_or_the_rounds(make_config, sample, tmp_path):
    programs = []

    def note(event, _, fun_name="", **__):
        programs.extend([fun_name] * event.endswith("jaxpr_to_mlir_module_duration"))

    def compiled(rows, trigger, rounds):
        jax.clear_caches()
        programs.clear()
        own = {"search": {"rounds": rounds}, "training": {"epochs": 1}, "count": 8, "out": tmp_path / trigger}
        run_audit(make_config(train=sample.train[:rows], trigger=trigger, **own))
        return Counter(programs)

    monitoring.register_event_duration_secs_listener(note)
    try:
        small, large = compiled(300, "bond", 1), compiled(1500, "James Bond will die another day", 3)
    finally:
        monitoring.unregister_event_duration_listener(note)
    # A shuffle may need one more lane than another, however many rows there are.
    assert 1 <= small.pop("jit(train_steps)") <= 2 >= large.pop("jit(train_steps)")
    assert 0 < large.total() <= small.total()
