"""Digests and orders that are the same on every machine."""

import hashlib
import json
from collections.abc import Iterable


def hash_json(value: object) -> str:
    """Return a 32-character digest of the JSON `value`."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def hash_texts(texts: Iterable[str], seed: int | str) -> list[int]:
    """Return a pseudo-random integer for each of `texts` that depends only on the text and `seed`."""
    salt = f"{seed}:"
    return [
        int.from_bytes(hashlib.blake2b((salt + text).encode(), digest_size=7).digest(), "big")
        for text in texts
    ]
