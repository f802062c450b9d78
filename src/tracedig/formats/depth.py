"""The limit on how deeply decoded JSON may nest."""

import gc
from typing import Any


def nests_deeper(value: Any, levels: int) -> bool:
    # The collector's own traversal steps down a whole level at a time, far faster than a walk in Python.
    level = [value]
    for _ in range(levels):
        if not (level := gc.get_referents(*level)):
            return False
    return any(isinstance(item, dict | list) for item in level)
