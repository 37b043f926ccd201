import re
from pathlib import Path

import poison_jax

BOTTOM_UP = [
    "cache",
    "data",
    "cbow",
    "models",
    "tasks",
    "training",
    "gradients",
    "attack",
    "defenses",
    "audit",
    "report",
    "cli",
]


def test_packages_import_only_from_those_below():
    root = Path(poison_jax.__file__).parent
    assert {path.parent.name for path in root.glob("*/__init__.py")} == set(BOTTOM_UP)
    for level, package in enumerate(BOTTOM_UP):
        for path in (root / package).glob("*.py"):
            imported = set(re.findall(r"(?:from|import) poison_jax\.(\w+)", path.read_text()))
            assert imported.isdisjoint(BOTTOM_UP[level + 1 :]), path
