"""The document around the data: the assets inlined, and a policy that lets nothing else run or load."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

import msgspec

from tracedig import __version__

STYLES = ("base", "run", "transcript", "batch")
# They share one scope, and `main` starts the page.
SCRIPTS = (
    "dom",
    "route",
    "source",
    "chrome",
    "passages",
    "turns",
    "scroller",
    "transcript",
    "timeline",
    "findings",
    "audit",
    "review",
    "run",
    "causes",
    "lengths",
    "table",
    "batch",
    "main",
)


class Shell:
    """A `served` page has no data in it, and asks its own server."""

    def __init__(self, *, served: bool) -> None:
        style = "\n".join(_asset(f"{name}.css") for name in STYLES)
        script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in SCRIPTS)
        self.policy = (
            f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:; "
            f"connect-src '{'self' if served else 'none'}'; base-uri 'none'; form-action 'none'; "
            "require-trusted-types-for 'script'"
        )
        self.opening = _asset("opening.html").format(policy=self.policy, style=style, version=__version__).encode()
        self.closing = f"<script>{script}</script>\n</body>\n</html>\n".encode()


def data_block(name: str, data: object) -> bytes:
    """JSON without a `<`, so that no text in it can end the element or open a comment."""
    encoded = msgspec.json.encode(data).replace(b"<", b"\\u003c")
    return b'<script type="application/json" id="%s">%s</script>\n' % (name.encode(), encoded)


def _asset(name: str) -> str:
    return (files("tracedig.render.html") / "assets" / name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
