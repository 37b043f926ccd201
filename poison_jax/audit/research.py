"""Parts of an audit for use from Python: a defense of one's own, and a victim to take elsewhere."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jax

from poison_jax.audit.defended import PoisonedSet
from poison_jax.audit.detection import Detection
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.victims import victim
from poison_jax.config.runs import Config
from poison_jax.defenses.evidence import Defense
from poison_jax.models.export import describe_model, write_weights
from poison_jax.runtime.errors import InputError
from poison_jax.runtime.progress import Progress, silent
from poison_jax.runtime.storage import output_mode
from poison_jax.tasks.classification import Classification
from poison_jax.training.seeds import victim_seeds


def try_defense(config: Config, defense: Defense, progress: Progress = silent) -> Detection:
    """How soon `defense` finds the poison of `config.method`, shuffled into the training rows."""
    experiment = Experiment("craft", config, progress)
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
            # transformers takes a folder for a model once it has a config.
            for path in sorted(Path(scratch.name).iterdir(), key=lambda path: path.name == "config.json"):
                mode = output_mode(config.input_files, folder)
                (folder / path.name).touch(mode, exist_ok=False)
                shutil.copymode(folder / path.name, path)
                path.replace(folder / path.name)
    finally:
        if not was_there and not any(folder.iterdir()):
            folder.rmdir()


def _class_names(task: Classification) -> list[str]:
    """The file's own names for its labels, where it has them."""
    names = {str(label): name for name, label in task.label_names.items()}
    return [names.get(label, label) for label in map(str, task.labels)]


def export_victim(
    config: Config, folder: Path | str, poisoned: bool = True, progress: Progress = silent
) -> Path:
    """Writes an audit's first victim, with `config.method`'s poison or none, for transformers to load."""
    folder = Path(folder).expanduser()
    if config.task == "translation":
        raise InputError("transformers has no architecture that matches the translation model")
    with _filling(folder, config) as scratch:
        experiment = Experiment("craft", config, progress)
        scenario, config, task = experiment.scenario, experiment.config, experiment.scenario.task
        labels = _class_names(task) if isinstance(task, Classification) else []
        describe_model(config.model, labels, task.fields["text"].max_length, config.lm, scratch)
        # Untrained weights take the same room, so a full disk shows before the training.
        write_weights(jax.device_get(task.init(jax.random.key(0))), scratch)
        rows = [*scenario.train, *experiment.added_rows(config.method if poisoned else "none")]
        params = victim(
            scenario, rows, config.training, victim_seeds(config)[0], progress, "victim", keep=True
        )
        write_weights(jax.device_get(params), scratch)
    return folder
