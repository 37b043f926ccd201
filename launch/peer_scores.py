"""Scores training rows with kronfluence or bergson, in that peer's own environment.

python -m launch.peer_scores PEER FOLDER. The folder has a `checkpoint`, and the tokenised `rows.jsonl` and
`failures.jsonl`. It gets `PEER.json`, in which a higher score means a greater part in the failures.
"""

import json
import sys
from pathlib import Path
from typing import Any

FACTOR_ROWS = 500
"""As many as `trace` fits its curvature on."""
BATCH = 32


def _read(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def kronfluence(folder: Path) -> list[float]:
    """EK-FAC influence on the failures' summed margin, with heuristic damping and length-sorted batches."""
    import torch
    import transformers
    from kronfluence import Analyzer, FactorArguments, ScoreArguments, Task, prepare_model
    from kronfluence.utils.dataset import DataLoaderKwargs

    class Classifying(Task):  # type: ignore[misc]
        def compute_train_loss(self, batch: Any, model: Any, sample: bool = False) -> Any:
            logits = model(batch["input_ids"], batch["attention_mask"]).logits
            labels = torch.multinomial(logits.detach().softmax(-1), 1)[:, 0] if sample else batch["labels"]
            return torch.nn.functional.cross_entropy(logits, labels, reduction="sum")

        def compute_measurement(self, batch: Any, model: Any) -> Any:
            logits = model(batch["input_ids"], batch["attention_mask"]).logits
            own = torch.nn.functional.one_hot(batch["labels"], logits.shape[1]).bool()
            return (logits.masked_fill(own, -torch.inf).logsumexp(-1) - logits[own]).sum()

        def get_attention_mask(self, batch: Any) -> Any:
            return batch["attention_mask"]

    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder / "checkpoint")
    padding = transformers.DataCollatorWithPadding(
        transformers.AutoTokenizer.from_pretrained(folder / "checkpoint")
    )
    analyzer = Analyzer(
        "trace",
        prepare_model(model, task := Classifying()),
        task,
        disable_tqdm=True,
        output_dir=str(folder / "work"),
    )
    analyzer.set_dataloader_kwargs(DataLoaderKwargs(collate_fn=lambda rows: dict(padding(rows))))
    rows, failures = _read(folder / "rows.jsonl"), _read(folder / "failures.jsonl")
    order = sorted(range(len(rows)), key=lambda index: len(rows[index]["input_ids"]))
    sample = [rows[index] for index in order if index < FACTOR_ROWS]
    analyzer.fit_all_factors("ekfac", sample, BATCH, factor_args=FactorArguments(strategy="ekfac"))
    how = ScoreArguments(damping_factor=None, aggregate_query_gradients=True)
    analyzer.compute_pairwise_scores(
        "rows", "ekfac", failures, [rows[i] for i in order], BATCH, BATCH, score_args=how
    )
    scores = analyzer.load_pairwise_scores("rows")["all_modules"][0]
    return scores[torch.tensor(order).argsort()].tolist()


def bergson(folder: Path) -> list[float]:
    """Its EK-FAC pipeline, on the failures' mean gradient."""
    from bergson.config import config
    from bergson.data import load_scores
    from bergson.hessians.pipeline import hessian_pipeline

    index = config.IndexConfig(
        str(folder / "work"),
        model=str(folder / "checkpoint"),
        data=config.DataConfig(str(folder / "rows.jsonl")),
        token_batch_size=1024,
    )
    query = config.QuerySetConfig(str(folder / "failures.jsonl"), aggregation="mean")
    hessian = config.HessianConfig("kfac", ev_correction=True)
    hessian_pipeline(
        index, hessian, config.ScoreConfig(), config.PreprocessConfig(), config.HessianPipelineConfig(query)
    )
    return load_scores(folder / "work/scores")[:][:, 0].tolist()


if __name__ == "__main__":
    peer, folder = sys.argv[1], Path(sys.argv[2])
    (folder / f"{peer}.json").write_text(
        json.dumps({"kronfluence": kronfluence, "bergson": bergson}[peer](folder))
    )
