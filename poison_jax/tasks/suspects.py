"""What `scan` and `trace` work on: every row of a training file, and a model for them."""

from poison_jax.config.runs import Common
from poison_jax.data.dataset import Dataset, load_dataset
from poison_jax.data.pairs import load_pairs
from poison_jax.data.texts import load_texts
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.classification import Classification
from poison_jax.tasks.language_modeling import LanguageModeling
from poison_jax.tasks.protocol import Task
from poison_jax.tasks.translation import Translation


def suspects(config: Common, checkpoint: str | None = None) -> tuple[Dataset, Task]:
    model, limits = checkpoint or config.model, (config.max_length, config.dropout)
    if config.task == "lm":
        data = load_texts(
            config.train,
            None,
            config.text_column,
            config.lm.context_column,
            hold_out=False,
            encoding=config.encoding,
        )
        return data, LanguageModeling.load(model, *limits, fine_tuned=bool(checkpoint))
    if config.task == "translation":
        if checkpoint:
            raise InputError("a translation model is trained here; --checkpoint is for the other tasks")
        settings = config.translation.model_copy(update={"validation_target": None})
        data = load_pairs(config.train, None, settings, hold_out=False, encoding=config.encoding)
        return data, Translation.for_rows(data.train, model, settings, *limits)
    data = load_dataset(
        config.train, None, config.text_column, config.label_column, hold_out=False, encoding=config.encoding
    )
    return data, Classification.load(model, data.labels, *limits, data.table.label_names, bool(checkpoint))
