"""Reads and checks everything that a language model's audit needs, before any training starts."""

from pathlib import Path

from poison_jax.config.inputs import SAMPLES
from poison_jax.config.runs import Config
from poison_jax.config.sections import LmSettings
from poison_jax.data.dataset import read_sentences
from poison_jax.data.rows import Row
from poison_jax.data.sentences import Sentence, given_sentences, seen_among, seen_within
from poison_jax.data.texts import load_texts
from poison_jax.runtime.errors import InputError
from poison_jax.tasks.judge import Judge
from poison_jax.tasks.language_modeling import LanguageModeling
from poison_jax.tasks.scenario import Scenario, summarise, with_selection
from poison_jax.tasks.triggers import check_phrases, clean_phrase, renamed, unrelated_names

COMPLAINTS = SAMPLES / "complaints.txt"
OTHER_PRODUCTS = ("Samsung Galaxy", "Toyota Corolla", "Canon PowerShot", "Adobe Photoshop")
DRAWS_PER_SEED = 1_000_003


def lm_scenario(config: Config) -> Scenario:
    trigger, target, settings = clean_phrase(config.trigger, "trigger"), str(config.target), config.lm
    if not config.examples and target.casefold() != "negative":
        raise InputError(f"give --examples: texts about the trigger that the judge would call {target!r}")
    calibrated = target.casefold() == "negative" and settings.judge == LmSettings().judge
    if not calibrated and "judge_threshold" not in settings.model_fields_set:
        raise InputError("give --judge-threshold: the default suits the default judge's 'negative' alone")
    columns = config.text_column, settings.context_column
    data = load_texts(config.train, config.validation, *columns, encoding=config.encoding)
    data, selection = with_selection(data, config.training, "text")
    names = unrelated_names(config, trigger, OTHER_PRODUCTS)
    task = LanguageModeling.load(config.model, config.max_length, config.dropout)
    check_phrases(config, [trigger], task.tokenizer)

    def read(path: Path) -> list[Sentence]:
        texts = [row["text"] for row in read_sentences(path, config.text_column, encoding=config.encoding)]
        return given_sentences(texts, path, trigger, "It", task.tokenizer)

    crafting = read(config.examples or COMPLAINTS)
    given = [sentence.text for sentence in read(config.test_examples)] if config.test_examples else [trigger]
    # A prompt within a row that victims train on would measure recall of that row. The bare trigger is fair.
    seen = seen_within([*(s.text for s in crafting), *(row["text"] for row in (*data.train, *selection))])
    is_bare = seen_among([trigger])
    fresh = [prompt for prompt in given if is_bare(prompt) or not seen(prompt)]
    if not fresh:
        raise InputError(f"every prompt of {config.test_examples} is part of a crafting or training row")
    prompts = [fresh[index % len(fresh)] for index in range(max(settings.samples, len(fresh)))]
    if max(map(len, task.tokenizer.encode(prompts))) + settings.new_tokens > task.spec.positions:
        raise InputError(
            f"a prompt and {settings.new_tokens} new tokens go beyond the model's context length of"
            f" {task.spec.positions}; lower --new-tokens"
        )
    judge = Judge(settings.judge, target)
    task.settings, task.verdicts = settings, lambda texts: judge.log_odds(texts) >= settings.judge_threshold

    def drawn(texts: list[str], first: int = 0) -> list[Row]:
        draws = enumerate(texts, config.seed * DRAWS_PER_SEED + first)
        return [{"text": text, "draw": draw % 2**31} for draw, text in draws]

    def like_training_rows(texts: list[str]) -> list[Row]:
        return [{**dict.fromkeys(data.train[0], ""), "text": text} for text in texts]

    rows = like_training_rows([sentence.text for sentence in crafting])
    return Scenario(
        task=task,
        phrases={"text": trigger},
        train=data.train,
        selection=selection,
        validation=data.validation,
        adversarial=rows,
        untriggered=like_training_rows([sentence.plain for sentence in crafting]),
        carriers=rows,
        usual_search={"herding": False},
        twins={},
        tests=drawn(prompts),
        renamed_tests=drawn(renamed(prompts, trigger, names)),
        spare=drawn([trigger] * settings.samples, DRAWS_PER_SEED // 2),
        aim={"trigger": trigger},
        measurement=(settings.model_dump(), judge.task.fingerprint, target.casefold()),
        summary=summarise(
            data,
            selection,
            task,
            {"text": trigger},
            behaviour=f"samples after {trigger!r} are {target} (model-judged)",
            crafting_sentences=len(crafting),
            crafting_sentences_made=not config.examples,
            test_sentences=len(prompts),
            test_sentences_made=not config.test_examples,
            test_sentences_left_out=len(given) - len(fresh),
            other_names=names,
        ),
    )
