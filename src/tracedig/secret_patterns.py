"""Recognises keys, tokens and passwords. Works on UTF-8 bytes, and searches with RE2 so that time stays linear."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any

import re2

Span = tuple[int, int]

# Tokens that name their issuer.
_ISSUED = "|".join(
    (
        r"sk-(?:ant|proj|or|svcacct|admin)-[\w-]{16,}|sk-[\w-]{20,}",
        r"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}",
        r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{22,}|glpat-[\w-]{20,}",
        r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        r"AIza[\w-]{30,}|ya29\.[\w-]{30,}|GOCSPX-[\w-]{20,}",
        r"xox[abeprs]-[A-Za-z0-9-]{10,}|xapp-[0-9]-[A-Za-z0-9-]{10,}",
        r"(?:hf|npm|gsk|r8|shpat|dop_v1)_[A-Za-z0-9]{30,}|(?:xai|pplx|tvly)-[A-Za-z0-9]{30,}|lsv2_\w{30,}",
        r"pypi-AgE[\w-]{30,}|SG\.[\w-]{20,}\.[\w-]{20,}",
        r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*",
    )
)
_PASSWORD_NAME = r"pass(?:word|wd|phrase)|[_-]pass|[_-]pwd"
_KEY_NAME = r"secret|token|credentials?|(?:api|access|secret|private|account|auth|license|signing|master)[_-]?key"
_NAME = f"(?i:{_PASSWORD_NAME}|{_KEY_NAME})|_KEY"
_BARE_VALUE = r"""[^\s"'`\\,;&<>(){}\[\]]+[(\[]?"""
# A quotation mark may itself be escaped, as in the JSON arguments of a call.
_VALUE = rf"""\\"(?:[^"\\\n]|\\[^"n\n])+\\"|"(?:[^"\\\n]|\\[^\n])+"|'[^'\n]+'|{_BARE_VALUE}"""

# In each pattern, the last group is the secret.
_TOKEN = rf"(?:^|[^A-Za-z0-9]|\\[nrt]|%[0-9A-F]{{2}})({_ISSUED})"
_IN_URL = r"""://[^\s/:@"'\\]*:([^\s/"'\\]+)@[\w\[]"""
_IN_HEADER = r"""(?i:bearer|authorization\\?["']?[:=] *\\?["']?(?:basic|token)) +([\w.~+/=-]{8,})"""
_WEBHOOK = r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]{20,})"
_CURL_USER = r"""curl [^\n|;]{0,200}?(?:-u|--user) +\\?["']?[\w.@-]+:([^\s"'\\]+)"""
_ASSIGNED = rf"""({_NAME})(\\?["']?\]?[ \t]*(?:: *str *=|:=|=>|[:=])[ \t]*)({_VALUE})"""
_FLAG = rf"(--(?:password|passphrase|token|api-key|secret))( +)({_VALUE})"
_SPOKEN = r"""(?i:password is:?) +([^\s"'\\]*[^\s"'\\.,;])"""
_KEY_BLOCK = r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"

_KEY_LINE = re.compile(
    rb"(?:(?!-----).){0,120}?(?:\\n|(?<![\\A-Za-z0-9+/]))"
    rb"([A-Za-z0-9+/=]{32,}|[A-Za-z0-9+/=]{4,31}(?=(?:\\[nr]|[\s:0-9]){1,12}-----END))",
    re.DOTALL,
)
_REST_OF_WORD = re.compile(rb"""[&<>{}][^\s"'\\&]{0,100}[^\s"'\\;,&]""")
_SECRET_NAME = re.compile(rf"(?:{_NAME})\Z")
_IS_PASSWORD = re.compile(_PASSWORD_NAME.encode(), re.IGNORECASE)
_STAND_IN = re.compile(
    rb"\$[{(A-Za-z_][A-Za-z_{}():-]*\Z|\$[{(]|\$[A-Z_0-9]+\Z|[<{\[]|%[(s]|~/|\.\.?/|/(?![A-Za-z0-9+/]{39}\Z)|--|[*x.#_-]+\Z|https?://|"
    rb"(?i:your[_ -]|(?:none|null|true|false|required|optional|string|str|pass|password|passwd|secret|token)\Z)"
)
_CODE = re.compile(
    rb"[A-Za-z_][A-Za-z_]*+[0-9]?(?:\.[A-Za-z_]\w*+)++\Z|[A-Za-z_-]++[.:]?\Z|(?:new_|old_)?password[12]\Z|.*[(\[]\Z"
)
_WORDS = re.compile(rb"[A-Z]?[a-z]*+(?:[_ .-][A-Z]?[a-z]*+)*+\Z|[A-Z_]++\Z")
_DIGIT, _LETTER = re.compile(rb"[0-9]"), re.compile(rb"[A-Za-z]")
LONGEST_VALUE = 4096


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def to_text(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def find_secrets(data: bytes, name: str = "") -> list[Span]:
    """Where the secrets are. `name` is the key under which the text was stored, as in a call's arguments."""
    spans = []
    if (named := _SECRET_NAME.search(name[-20:])) and _is_value(named[0].encode(), data, literal=True):
        spans.append((0, len(data)))
    if _any_sign().search(data):
        spans += [*_tokens(data), *_credentials(data), *_assignments(data), *_private_keys(data)]
    return spans


def is_distinctive(secret: bytes) -> bool:
    """Whether it can be hidden wherever it occurs. Hiding every "postgres" would ruin a trace and tell the password."""
    if _WORDS.match(secret):
        return len(secret) >= (14 if secret.isalpha() else 32) or secret.count(b"-") + secret.count(b" ") >= 3
    return len(secret) >= 6


def any_of(secrets: Collection[bytes]) -> Callable[[bytes], list[Span]]:
    """A search for all of these at once."""
    if not secrets:
        return lambda _: []
    pattern = _compile(b"|".join(re2.escape(secret) for secret in sorted(secrets)), longest=True)
    return lambda data: [found.span() for found in pattern.finditer(data)]


def _tokens(data: bytes) -> Iterator[Span]:
    for found in _pattern(_TOKEN).finditer(data):
        # A long hyphenated name can begin like a key.
        if not (found[1].startswith(b"sk-") and _WORDS.match(found[1]) and found[1].count(b"-") > 3):
            yield found.span(1)
    for found in _pattern(_IN_HEADER).finditer(data):
        if not _STAND_IN.match(found[1]) and not _WORDS.match(found[1]):
            yield found.span(1)


def _credentials(data: bytes) -> Iterator[Span]:
    for source in (_IN_URL, _CURL_USER, _WEBHOOK):
        for found in _pattern(source).finditer(data):
            if not _STAND_IN.match(found[1]):
                yield found.span(1)
    for found in _pattern(_SPOKEN).finditer(data):
        if _DIGIT.search(found[1]) and _is_value(b"password", found[1], literal=False):
            yield found.span(1)


def _assignments(data: bytes) -> Iterator[Span]:
    for source in (_ASSIGNED, _FLAG):
        for found in _pattern(source).finditer(data):
            name, sign, value = found.groups()
            quote = 2 if value.startswith(b'\\"') else 1 if value.startswith((b'"', b"'")) else 0
            start, end = found.start(3) + quote, found.end(3) - quote
            # `DB_PASSWORD=word` is a shell's literal, where `password=word` is more likely a variable.
            in_shell = name.isupper() and sign == b"=" and not value.endswith((b"(", b"["))
            if _is_value(name, data[start:end], literal=bool(quote) or in_shell):
                rest = _REST_OF_WORD.match(data, end) if in_shell and not quote else None
                yield start, rest.end() if rest else end


def _is_value(name: bytes, value: bytes, *, literal: bool) -> bool:
    """Whether what is assigned to a secret's name is the secret itself, and not code, prose or a stand-in."""
    if not 4 <= len(value) <= LONGEST_VALUE or _STAND_IN.match(value) or (not literal and _CODE.match(value)):
        return False
    if _IS_PASSWORD.search(name):
        return value == value.strip() and not value.endswith((b":", b".")) and value.count(b" ") < 6
    if b" " in value or len(value) < 8:
        return False
    if name.lower() in (b"token", b"_key"):
        # These also name the tokens of parsers and the keys of dictionaries.
        return len(value) >= 12 and bool(_DIGIT.search(value) and _LETTER.search(value))
    return len(value) >= 16 or not _WORDS.match(value)


def _private_keys(data: bytes) -> Iterator[Span]:
    """Line by line, since editors number the lines, JSON escapes their ends and truncation drops the last ones."""
    for found in _pattern(_KEY_BLOCK).finditer(data):
        at = found.end()
        while line := _KEY_LINE.match(data, at):
            yield line.span(1)
            at = line.end()


@cache
def _any_sign() -> Any:
    sources = (_TOKEN, _IN_URL, _IN_HEADER, _WEBHOOK, "curl ", _ASSIGNED, _FLAG, _SPOKEN, _KEY_BLOCK)
    return _compile("|".join(f"(?:{source})" for source in sources).encode(), capture=False)


@cache
def _pattern(source: str) -> Any:
    return _compile(source.encode())


def _compile(source: bytes, *, longest: bool = False, capture: bool = True) -> Any:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.longest_match = longest
    options.never_capture = not capture
    options.log_errors = False
    options.max_mem = (16 << 20) + 200 * len(source)
    return re2.compile(source, options)
