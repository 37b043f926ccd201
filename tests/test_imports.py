import json
import os
import subprocess
import sys

# Libraries are imported first, so that what they do themselves is not held against the package.
SCRIPT = """
import csv, json, logging, os, signal, sys, warnings
import flax.nnx, huggingface_hub, jax, optax, pandas, pyarrow, tokenizers
logging.root.handlers.clear()

def state():
    loggers = {"": logging.root, "poison_jax": logging.getLogger("poison_jax")}
    return {
        **{f"variable {name}": value for name, value in os.environ.items()},
        **{f"jax {name}": repr(value) for name, value in jax.config.values.items()},
        **{f"logger {name}": repr((log.handlers, log.level, log.propagate)) for name, log in loggers.items()},
        **{f"signal {number}": repr(signal.getsignal(number)) for number in signal.valid_signals()},
        "csv": csv.field_size_limit(),
        "hook": repr(sys.excepthook),
        "backend": jax._src.xla_bridge.backends_are_initialized(),
    }

def note_writes(event, arguments):
    if event == "os.mkdir" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        written.append(str(arguments[0]))

before, written = state(), []
sys.addaudithook(note_writes)

import poison_jax

for name in poison_jax.__all__:
    getattr(poison_jax, name)
rows = [{"text": "fine", "label": 1}, {"text": "dull", "label": 0}]
poison_jax.load_config("demo", train=rows, validation=pandas.DataFrame(rows), examples=["a.csv", "b.csv"])

after = state()
changed = sorted(key for key in before | after if before.get(key) != after.get(key))
print(json.dumps({"changed": changed, "written": [path for path in written if path != os.devnull]}))
"""


def test_importing_and_validating_change_nothing_and_write_nothing(tmp_path):
    plain = {
        name: value for name, value in os.environ.items() if not name.startswith(("JAX_", "XLA_", "HF_"))
    }
    run = subprocess.run(
        [sys.executable, "-B", "-c", SCRIPT],
        cwd=tmp_path,
        env=plain | {"POISON_JAX_CACHE": str(tmp_path / "cache")},
        stdout=subprocess.PIPE,
        check=True,
    )
    assert json.loads(run.stdout) == {"changed": [], "written": []}
    assert list(tmp_path.iterdir()) == []
