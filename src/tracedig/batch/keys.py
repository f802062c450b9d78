"""The hashes that decide whether stored work still holds."""

import os
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

import tracedig


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def key_of(*parts: Any) -> str:
    """A key that also changes with any change to a reader, a rule or a prompt."""
    return digest(msgspec.json.encode([code_version(), *parts], order="deterministic"))


@cache
def code_version() -> str:
    code = sha256(tracedig.__version__.encode())
    for folder, subfolders, names in os.walk(Path(tracedig.__file__).parent):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        for name in sorted(names):
            if name.endswith(".py"):
                with open(os.path.join(folder, name), "rb") as source:
                    code.update(source.read())
    return code.hexdigest()
