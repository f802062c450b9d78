"""A trace as the store keeps it: Zstandard-compressed JSON Lines, the run first and then its events in lists.

Both directions work piece by piece, so that a huge trace is never in memory a second time as one text.
"""

import io
from collections.abc import Iterator
from hashlib import sha256
from itertools import chain

import msgspec
from msgspec.structs import replace

from tracedig.errors import StoreError
from tracedig.trace import Event, Trace

PIECE_CHARACTERS = 1_000_000
EVENT_OVERHEAD = 200

_decode_events = msgspec.json.Decoder(list[Event]).decode


def pack(trace: Trace) -> tuple[str, bytes]:
    """The digest of the content, and the packed trace."""
    import zstandard

    digest, compressor, packed = sha256(), zstandard.ZstdCompressor(level=1).compressobj(), []
    for piece in chain([replace(trace, events=[])], _pieces(trace.events)):
        line = msgspec.json.encode(piece)
        digest.update(line)
        packed += [compressor.compress(line), compressor.compress(b"\n")]
    return digest.hexdigest()[:32], b"".join([*packed, compressor.flush()])


def unpack(packed: bytes) -> Trace:
    import zstandard

    lines = io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(packed), 1 << 16)
    try:
        trace = msgspec.json.decode(lines.readline(), type=Trace)
        for line in lines:
            trace.events += _decode_events(line)
    except (zstandard.ZstdError, msgspec.DecodeError) as error:
        raise StoreError(f"a stored trace is damaged ({error}); pass another --store") from None
    return trace


def _pieces(events: list[Event]) -> Iterator[list[Event]]:
    start = size = 0
    for end, event in enumerate(events, 1):
        size += len(event.text) + EVENT_OVERHEAD
        if size > PIECE_CHARACTERS or end == len(events):
            yield events[start:end]
            start, size = end, 0
