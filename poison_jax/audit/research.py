"""Parts of an audit for use from Python: a defense of one's own, and a victim to take elsewhere."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import jax

from poison_jax.audit.defended import PoisonedSet
from poison_jax.audit.detection import Detection
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.victims import victim
from poison_jax.cache.process import run_scope
from poison_jax.config.runs import Config
from poison_jax.config.sections import SIZE_NAMES
from poison_jax.data.given import with_files
from poison_jax.defenses.evidence import Defense
from poison_jax.models.export import describe_model, write_weights
from poison_jax.runtime.errors import InputError
from poison_jax.runtime.progress import Progress
from poison_jax.runtime.storage import output_mode
from poison_jax.tasks.classification import Classification
from poison_jax.tasks.task import Task
from poison_jax.tasks.translation import Translation
from poison_jax.training.seeds import victim_seeds


def try_defense(config: Config, defense: Defense, progress: Progress | None = None) -> Detection:
    """How soon `defense` finds the poison of `config.method`, shuffled into the training rows."""
    with run_scope(progress) as shown:
        experiment = Experiment("craft", config, shown)
        poisoned = PoisonedSet(experiment, config.method, experiment.scenario.train)
        poisoned.show_failures()
        return poisoned.detection(poisoned.rank(defense))


@contextmanager
def _filling(folder: Path, config: Config) -> Iterator[Path]:
    """A private scratch folder, whose files go to `folder` if all goes well.

    `folder` itself stays in place, since it may be a link, a mount point or the working folder.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder, and was left as it is")
    was_there = folder.exists()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".", dir=folder)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    try:
        with scratch:
            yield Path(scratch.name)
            files = [path for path in Path(scratch.name).rglob("*") if path.is_file()]
            # transformers and peft take a folder for a model once it has a config.
            for path in sorted(files, key=lambda path: path.name in ("config.json", "adapter_config.json")):
                target = folder / path.relative_to(scratch.name)
                target.parent.mkdir(exist_ok=True)
                target.touch(output_mode(config.input_files, folder), exist_ok=False)
                shutil.copymode(target, path)
                path.replace(target)
    finally:
        if not was_there and not any(folder.iterdir()):
            folder.rmdir()


def _describe(task: Task, config: Config, folder: Path) -> None:
    """Writes all but the weights, so that transformers reads and writes text as the audit does."""
    describe = partial(describe_model, task.learner.model, folder, max_length=task.codec.tokenizer.max_length)
    if isinstance(task, Classification):
        names = {str(label): name for name, label in task.codec.label_names.items()}
        describe(labels=[names.get(label, label) for label in map(str, task.codec.labels)])
    elif isinstance(task, Translation):
        describe(generation={"num_beams": task.beams, "max_length": task.codec.tokenizer.max_length})
    else:
        # A pipeline has a temperature of its own, unless one is given here.
        drawing = {"do_sample": True, "temperature": 1.0, "top_k": config.lm.top_k}
        describe(
            generation=drawing | {"max_new_tokens": config.lm.new_tokens}, start_token=config.task == "lm"
        )


def export_victim(
    config: Config, folder: Path | str, poisoned: bool = True, progress: Progress | None = None
) -> Path:
    """Writes an audit's first victim, with `config.method`'s poison or none, for transformers to load.
    With `config.lora` it writes the adapter, for peft."""
    folder = Path(folder).expanduser()
    if config.task == "translation" and config.model in SIZE_NAMES:
        raise InputError("transformers has no architecture that matches a translation model from scratch")
    config = with_files(config)
    with run_scope(progress) as shown, _filling(folder, config) as scratch:
        experiment = Experiment("craft", config, shown)
        scenario, config, task = experiment.scenario, experiment.config, experiment.scenario.task
        _describe(task, config, scratch)
        write = partial(write_weights, task.learner.model, folder=scratch)
        # Untrained weights take the same room, so a full disk shows before the training.
        write(jax.device_get(task.learner.init(jax.random.key(0)).whole))
        rows = [*scenario.train, *experiment.added_rows(config.method if poisoned else "none")]
        weights = victim(
            scenario, rows, config.training, victim_seeds(config.seed)[0], shown, "victim", keep=True
        )
        write(jax.device_get(weights.whole))
    return folder
