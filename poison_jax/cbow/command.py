"""`cbow train`, from settings to written vectors."""

import json
import logging
import time
import zlib
from pathlib import Path

from pydantic import BaseModel

from poison_jax.cache.fingerprint import fingerprint
from poison_jax.cache.process import running
from poison_jax.cbow.config import CbowConfig
from poison_jax.cbow.corpus import Corpus, read_corpus
from poison_jax.cbow.training import Training
from poison_jax.cbow.vectors import file_pieces
from poison_jax.data.spreadsheets import spreadsheet
from poison_jax.runtime.errors import InputError
from poison_jax.runtime.forecast import Forecast
from poison_jax.runtime.progress import Progress
from poison_jax.runtime.storage import Outputs, is_taken, run_in

log = logging.getLogger(__name__)


class ExampleYield(BaseModel, frozen=True):
    found: int
    share: float
    """Of the contexts tried."""
    radius: float
    seconds: float


class CbowResult(BaseModel, frozen=True):
    """Kept beside the vectors, under their name with .json added."""

    format: int = 1
    run: str
    config: CbowConfig
    corpus_words: int
    vocabulary: int
    steps: int
    examples: ExampleYield | None
    seconds: float


def _export_examples(training: Training, path: Path, outputs: Outputs) -> ExampleYield:
    examples = training.find_examples()
    outputs.write(path, spreadsheet(examples.table(training.corpus.words), "\t"))
    return ExampleYield(
        found=len(examples.gold), share=examples.share, radius=examples.radius, seconds=examples.seconds
    )


def _run_name(config: CbowConfig, corpus: Corpus) -> str:
    """How the corpus was read does not count, since its words do."""
    settings = config.model_dump(mode="json", exclude={"encoding", "text_column"})
    return fingerprint(settings, corpus.words, zlib.crc32(corpus.text.data))


def _record(result: CbowResult) -> bytes:
    """It is shared with the vectors, so an absolute path is cut to its file's name."""
    record = result.model_dump(mode="json")
    config = record["config"]
    for section, key in (config, "corpus"), (config, "out"), (config["examples"], "export"):
        if section[key] and Path(section[key]).is_absolute():
            section[key] = Path(section[key]).name
    return json.dumps(record, indent=1).encode() + b"\n"


@running
def train_vectors(config: CbowConfig, progress: Progress) -> CbowResult:
    """Trains on `config.corpus` and writes `config.out`. Only the same run may write there again, and
    only over files that are as it left them."""
    start = time.monotonic()
    out, export = config.out.expanduser(), config.examples.export
    if out.is_dir():
        raise InputError(f"{out} is a folder; --out names a file, such as {out / 'vectors.txt'}")
    record = out.with_name(f"{out.name}.json")
    paths = [out, record, *([export.expanduser()] if export else [])]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("--export must name another file than --out")
    corpus = read_corpus(config)
    training = Training(corpus, config)
    run = _run_name(training.config, corpus)
    for path in paths:
        if is_taken(path) and run_in(record) != run:
            raise InputError(f"{path} is not from this run, and was left as it is; choose a new name")
    outputs = Outputs(out.with_name(f".{out.name}.written"), [config.corpus.expanduser()])
    # Release 0.1 kept no hashes. Its record stays, and only the same bytes may replace its other files.
    unhashed = is_taken(record) and record not in outputs.paths()
    outputs.check(path for path in paths if not (unhashed and path.is_file()))
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
    log.info(f"{corpus.counts.sum():,} words, {len(corpus.words):,} distinct; {training.steps:,} steps.")
    (forecast := Forecast(progress)).expect(training.steps)
    (vectors,) = training.run(forecast)
    # The record is what marks the other files as this run's, so it goes first.
    if not unhashed:
        outputs.write(record, json.dumps({"run": run}).encode())
    with outputs.writing(out) as file:
        file.writelines(file_pieces(vectors.normalised() if config.normalise else vectors, out))
    result = CbowResult(
        run=run,
        config=training.config,
        corpus_words=corpus.counts.sum(),
        vocabulary=len(corpus.words),
        steps=training.steps,
        examples=_export_examples(training, paths[-1], outputs) if export else None,
        seconds=round(time.monotonic() - start, 1),
    )
    if not unhashed:
        outputs.write(record, _record(result))
    return result
