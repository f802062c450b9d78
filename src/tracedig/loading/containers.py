"""Opens a file as a stream of UTF-8, through any compression and byte-order mark and within the size limits."""

import codecs
import io
import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from tracedig.errors import InputError, MissingExtra
from tracedig.formats.jsontext import decode_text
from tracedig.limits import MB, Limits

ZIP, PARQUET = b"PK\x03\x04", b"PAR1"
_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BLOCK = 1 << 16
# Zstandard can unpack to 30,000 times its size, so it is fed in pieces that cannot fill the memory.
_PACKED_BLOCK = 1 << 10
_GZIP_RATIO, _ZSTANDARD_RATIO = 1032, 1 << 15  # the most that each can unpack to, for each byte
_PARQUET_BATCH_ROWS = 16


class OverLimit(InputError):
    """The input passes one of the limits."""

    @classmethod
    def of(cls, source: str, what: str, limit: str, limits: Limits) -> "OverLimit":
        amount = f"{getattr(limits, limit)} {'MB' if limit.endswith('_mb') else 'levels'}"
        return cls(source, f"{what} {amount}; raise --{limit.replace('_', '-')} to read it")


class _Blocks(io.RawIOBase):
    """An iterator of byte strings as a file."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count


def size_and_start(file: BinaryIO) -> tuple[int, bytes]:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start = file.read(512)
    file.seek(0)
    return size, start


def text_stream(file: BinaryIO, start: bytes, source: str, limits: Limits) -> tuple[BinaryIO, bytes]:
    """The file's content as UTF-8 with no byte-order mark, and its first bytes."""
    stream = file
    if start.startswith((_GZIP, _ZSTANDARD)):
        _refuse_early(file, start, source, limits)
        stream, start = _as_stream(_unpack(file, start, source, limits))
    if encoding := _wide_encoding(start):
        pieces = codecs.iterdecode(_blocks(stream.read), encoding, errors="replace")
        stream, start = _as_stream(piece.encode() for piece in pieces)
    if start.startswith(codecs.BOM_UTF8):
        start = start[len(stream.read(len(codecs.BOM_UTF8))) :]
    return stream, start


def parquet_rows(file: BinaryIO, source: str, limits: Limits) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(source, str(MissingExtra.for_feature("reading Parquet", "parquet"))) from None
    try:
        table = pyarrow.parquet.ParquetFile(file)
        groups = (table.metadata.row_group(index) for index in range(table.num_row_groups))
        if sum(group.total_byte_size for group in groups) > limits.max_decompressed_mb * MB:
            raise OverLimit.of(source, "unpacks to more than", "max_decompressed_mb", limits)
        for batch in table.iter_batches(_PARQUET_BATCH_ROWS, use_threads=False):
            yield from map(_as_json, _in_microseconds(batch).to_pylist())
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(source, f"damaged Parquet file ({error})") from error


def _in_microseconds(batch: Any) -> Any:
    """Without pandas, pyarrow refuses to convert a time that has nanoseconds."""
    import pyarrow

    columns = [
        column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
        if pyarrow.types.is_timestamp(column.type)
        else column
        for column in batch.columns
    ]
    return pyarrow.RecordBatch.from_arrays(columns, names=batch.schema.names)


def _as_json(value: Any) -> Any:
    """A Parquet value as JSON holds it. Every row has the fields of all the others, so null ones are left out."""
    if isinstance(value, list) and value and all(type(item) is tuple for item in value):
        value = dict(value)  # a map column
    if isinstance(value, dict):
        return {str(key): _as_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_as_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return decode_text(value)
    return value if value is None or isinstance(value, str | int) else str(value)


def _blocks(read: Callable[[int], bytes], size: int = _BLOCK) -> Iterator[bytes]:
    return iter(lambda: read(size), b"")


def _as_stream(blocks: Iterator[bytes]) -> tuple[BinaryIO, bytes]:
    stream = io.BufferedReader(_Blocks(blocks), _BLOCK)
    return stream, stream.peek(512)[:512]


def _wide_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero half of its first few, ASCII, characters.
    even, odd = start[0:8:2], start[1:8:2]
    if len(odd) == 4 and not any(odd) and all(even):
        return "utf-16-le"
    return "utf-16-be" if len(odd) == 4 and not any(even) and all(odd) else None


def _refuse_early(file: BinaryIO, start: bytes, source: str, limits: Limits) -> None:
    """Measure a file that could pass the limit. Decoding its records until it does would take minutes and gigabytes."""
    ratio = _GZIP_RATIO if start.startswith(_GZIP) else _ZSTANDARD_RATIO
    if size_and_start(file)[0] * ratio <= limits.max_decompressed_mb * MB:
        return
    try:
        deque(_unpack(file, start, source, limits), maxlen=0)
    except OverLimit:
        raise
    except InputError:
        pass  # the reading meets the damage too, after the runs that come before it
    file.seek(0)


def _unpack(file: BinaryIO, start: bytes, source: str, limits: Limits) -> Iterator[bytes]:
    name, blocks = ("gzip", _gunzip(file)) if start.startswith(_GZIP) else ("Zstandard", _unzstd(file))
    total = 0
    while True:
        try:
            block = next(blocks, None)
        except EOFError:
            raise InputError(source, f"the {name} data is cut off") from None
        except Exception as error:
            raise InputError(source, f"damaged {name} data ({error})") from error
        if block is None:
            return
        if (total := total + len(block)) > limits.max_decompressed_mb * MB:
            raise OverLimit.of(source, "unpacks to more than", "max_decompressed_mb", limits)
        yield block


def _gunzip(file: BinaryIO) -> Iterator[bytes]:
    import gzip

    return _blocks(gzip.GzipFile(fileobj=file, mode="rb").read)


def _unzstd(file: BinaryIO) -> Iterator[bytes]:
    """Frame by frame, because the library's own stream ends quietly where a file is cut off."""
    import zstandard

    frame = None
    for block in _blocks(file.read, _PACKED_BLOCK):
        while block:
            frame = frame or zstandard.ZstdDecompressor().decompressobj()
            yield frame.decompress(block)
            block, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame is not None:
        raise EOFError
