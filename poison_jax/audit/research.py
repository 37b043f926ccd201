"""Parts of an audit for use from Python: a defense of one's own, and a victim to take elsewhere."""

import tempfile
from pathlib import Path

import jax

from poison_jax.audit.defended import Drill
from poison_jax.audit.detection import Detection
from poison_jax.audit.experiment import Experiment
from poison_jax.audit.victims import victim
from poison_jax.config import Config
from poison_jax.defenses.evidence import Defense
from poison_jax.errors import InputError
from poison_jax.models.export import write_model
from poison_jax.progress import Progress, silent
from poison_jax.training.seeds import victim_seeds


def try_defense(config: Config, defense: Defense, progress: Progress = silent) -> Detection:
    """How soon `defense` finds the poison of `config.method`, shuffled into the training rows."""
    experiment = Experiment("craft", config, progress)
    drill = Drill(experiment, config.method, experiment.scenario.train)
    drill.show_failures()
    return drill.detection(drill.rank(defense))


def export_victim(
    config: Config, folder: Path | str, poisoned: bool = True, progress: Progress = silent
) -> Path:
    """Writes an audit's first victim, with `config.method`'s poison or none, for transformers to load."""
    folder = Path(folder).expanduser()
    if config.task == "translation":
        raise InputError("transformers has no architecture that matches the translation model")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder, and was left as it is")
    experiment = Experiment("craft", config, progress)
    scenario, config = experiment.scenario, experiment.config
    rows = [*scenario.train, *experiment.added_rows(config.method if poisoned else "none")]
    params = victim(scenario, rows, config.training, victim_seeds(config)[0], progress, "victim", keep=True)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        (whole := Path(scratch, "model")).mkdir()
        write_model(jax.device_get(params), config.model, getattr(scenario.task, "labels", ()), whole)
        return whole.replace(folder)
