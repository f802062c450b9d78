"""Turns `--model` and `--base-url` into an address, and decides which key may go there."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from tracedig.errors import ModelAccessError, UsageError
from tracedig.settings import Settings

PROVIDER_URLS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "openrouter": "https://openrouter.ai/api/v1",
}
OWN_KEY_VARIABLE = "TRACEDIG_API_KEY"
# The SDKs insist on a key, and look in the environment for one if given none.
PLACEHOLDER_KEY = "no-key-set"
_PREFIXED = re.compile(rf"({'|'.join(PROVIDER_URLS)}|relay)[:/](.*)", re.DOTALL)


class Endpoint(Struct, frozen=True):
    """A model behind HTTP."""

    provider: str
    model: str
    url: str

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def hosted(self) -> bool:
        """Whether this is the provider's own address."""
        return self.url == PROVIDER_URLS[self.provider]

    @property
    def key_variable(self) -> str:
        return f"{self.provider.upper()}_API_KEY" if self.hosted else OWN_KEY_VARIABLE

    def key(self) -> str:
        key = os.environ.get(self.key_variable, "").strip()
        if self.hosted and not key:
            raise ModelAccessError(f"{self.name} needs a key: set {self.key_variable}")
        if not (key.isascii() and key.isprintable()):
            raise ModelAccessError(f"{self.key_variable} holds characters that no key has: set it again")
        return key or PLACEHOLDER_KEY


class Relay(Struct, frozen=True):
    """A model behind a folder."""

    folder: Path

    @property
    def name(self) -> str:
        return "relay"


def choose_model(settings: Settings, small: bool) -> Endpoint | Relay:
    spec = (settings.segment_model if small else None) or settings.model
    if not spec:
        raise UsageError("no model was chosen: give --model")
    if found := _PREFIXED.fullmatch(spec):
        provider, name = found.groups()
    elif settings.base_url:
        # Local names hold both separators, as in `qwen3:8b` and `meta-llama/Llama-3.1-8B`.
        provider, name = "openai", spec
    else:
        raise UsageError(
            f"model {spec!r} names no known provider: write PROVIDER:NAME with one of {', '.join(PROVIDER_URLS)}, "
            "or relay:DIR, or give --base-url"
        )
    if not name.strip():
        raise UsageError(f"model {spec!r} lacks {'a folder' if provider == 'relay' else 'a name'} after the provider")
    if provider == "relay":
        return Relay(Path(os.path.expanduser(name)))
    return Endpoint(provider, name, _address(provider, settings.base_url))


def reply_limit(settings: Settings, small: bool) -> int:
    wanted = settings.segment_max_tokens if small else settings.root_max_tokens
    return max(1, min(wanted, settings.context_tokens // 4))


def _address(provider: str, base_url: str | None) -> str:
    if not base_url:
        return PROVIDER_URLS[provider]
    try:
        parts = urlsplit(base_url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and base_url.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise UsageError(f"--base-url {base_url!r} is not a web address such as http://localhost:8080/v1")
    url = base_url.rstrip("/")
    # Anthropic's SDK adds the version itself.
    return url.removesuffix("/v1") if provider == "anthropic" else url
