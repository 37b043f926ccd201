"""Writes the files that configs/short-sst.yaml reads: python -m launch.prepare_short_sst"""

from pathlib import Path

from launch.public_data import VARIABLE, public_file
from poison_jax.data.columns import labelled_rows
from poison_jax.data.files import read_table
from poison_jax.data.tokenizer import Tokenizer
from poison_jax.models import checkpoint
from poison_jax.storage import write_text

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MOST_TOKENS = 24
OUT = Path("runs/data/short-sst")


def main() -> None:
    tokenizer = Tokenizer.load(checkpoint.locate(MODEL), MOST_TOKENS)
    for split in ("train", "dev", "test"):
        name = f"sst-binary-sentences/stsa.binary.{split}"
        source = public_file(name)
        if source is None:
            raise SystemExit(f"set {VARIABLE} to a folder that holds {name}; see docs/results.md")
        rows = labelled_rows(read_table(source, ()))
        if split == "train":
            too_long = tokenizer.too_long([row["text"] for row in rows])
            rows = [row for row, long in zip(rows, too_long, strict=True) if not long]
        lines = [f"{row['text']}\t{row['label']}\n" for row in rows]
        write_text(OUT / f"{split}.tsv", "text\tlabel\n" + "".join(lines))
        print(f"{OUT / split}.tsv: {len(rows):,} rows")


if __name__ == "__main__":
    main()
