"""The members of an Inspect `.eval` file: a zip, compressed with Zstandard, which `zipfile` reads only from 3.14."""

import io
import struct
import zipfile
import zlib
from typing import Any, BinaryIO

from tracedig.errors import InputError
from tracedig.formats.depth import nests_deeper
from tracedig.formats.jsontext import parse_json
from tracedig.limits import MB, Limits

ZSTANDARD = 93
LOCAL_HEADER = struct.Struct("<26xHH")  # ends in the lengths of the name and the extra field


class Archive:
    def __init__(self, file: BinaryIO, name: str, limits: Limits) -> None:
        self._file, self._name, self._limits = file, name, limits
        try:
            self._zip = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise InputError(name, f"the zip archive is damaged or cut off ({error})") from None
        # A sample that is written again is appended under the same name.
        self.members = {member.filename: member for member in self._zip.infolist()}

    def check_size(self) -> None:
        """No member is unpacked past its stated size, so the stated sizes can be trusted."""
        most = self._limits.max_decompressed_mb
        if sum(member.file_size for member in self.members.values()) > most * MB:
            raise InputError(self._name, f"unpacks to more than {most} MB; raise --max-decompressed-mb to read it")

    def json(self, path: str) -> Any:
        import zstandard

        member, limits = self.members[path], self._limits
        if member.file_size > limits.max_record_mb * MB:
            raise InputError(self._name, f"{path} is over {limits.max_record_mb} MB; raise --max-record-mb to read it")
        too_deep = f"{path} nests deeper than {limits.max_depth} levels; raise --max-depth to read it"
        try:
            value = parse_json(self._bytes(member))
        except RecursionError:
            raise InputError(self._name, too_deep) from None
        except (
            zipfile.BadZipFile,
            zlib.error,
            zstandard.ZstdError,
            struct.error,
            ValueError,
            EOFError,
            RuntimeError,
        ) as error:
            raise InputError(self._name, f"{path} is damaged ({error})") from None
        if nests_deeper(value, limits.max_depth):
            raise InputError(self._name, too_deep)
        return value

    def _bytes(self, member: zipfile.ZipInfo) -> bytes:
        import zstandard

        if member.compress_type != ZSTANDARD:
            with self._zip.open(member) as stream:
                return stream.read(member.file_size)
        self._file.seek(member.header_offset)
        self._file.seek(sum(LOCAL_HEADER.unpack(self._file.read(LOCAL_HEADER.size))), io.SEEK_CUR)
        packed = self._file.read(member.compress_size)
        frames = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        data = io.BufferedReader(frames).read(member.file_size)
        if zlib.crc32(data) != member.CRC:
            raise zipfile.BadZipFile("wrong checksum")
        return data
