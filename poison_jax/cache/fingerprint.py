"""Content hashes, which decide when stored work may be reused."""

import hashlib
import json


def fingerprint(*parts: object) -> str:
    """A hash of JSON-compatible values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
