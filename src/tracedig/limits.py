"""Bounds on input, set far above real traces so that only a runaway or hostile file meets them."""

from msgspec import Struct

MB = 1 << 20


class Limits(Struct, frozen=True):
    """Each field is also a flag: `max_file_mb` is `--max-file-mb`."""

    max_file_mb: int = 2048
    max_decompressed_mb: int = 4096
    max_record_mb: int = 512
    max_depth: int = 200
