"""Lets text reach a stream whose encoding lacks some of its characters, as a redirected one does on Windows."""

import codecs
import io

_HANDLER = "tracedig-stand-ins"
# One character for one, so that columns stay in line.
_STAND_INS = dict(zip("─━│┌●▲■…·“”’→←≠≈×–—↻✓✗", '-=|+*^#~-""\'><!~x--@+x', strict=True))


def tolerate_any_text(stream: object) -> None:
    if isinstance(stream, io.TextIOWrapper):
        codecs.register_error(_HANDLER, _stand_in)
        stream.reconfigure(errors=_HANDLER)


def _stand_in(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    missing = error.object[error.start : error.end]
    return "".join(_STAND_INS.get(character) or ascii(character)[1:-1] for character in missing), error.end
