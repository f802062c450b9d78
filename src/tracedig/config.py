"""Resolves settings: flags first, then `TRACEDIG_*` variables, then `tracedig.toml` in the current folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from tracedig.errors import UsageError
from tracedig.settings import Settings

CONFIG_FILE = Path("tracedig.toml")


def resolve_settings(flags: Mapping[str, Any]) -> Settings:
    values: dict[str, Any] = {}
    for origin, layer in ((str(CONFIG_FILE), _from_file()), ("TRACEDIG_* variables", _from_environment())):
        to_settings(layer, origin)
        values |= layer
    return checked(to_settings(values | dict(flags), "settings"))


def to_settings(values: Mapping[str, Any], origin: str) -> Settings:
    try:
        return msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"{origin}: {error}") from None


def checked(settings: Settings) -> Settings:
    """Refuse combinations that would quietly do something other than what was asked."""
    if settings.model is None:
        if settings.method != "staged":
            raise UsageError(f"--method {settings.method} needs --model")
        if settings.segment_model:
            raise UsageError("--segment-model needs --model")
    if settings.base_url and "@" in settings.base_url.partition("://")[2].partition("/")[0]:
        raise UsageError("--base-url is stored with each experiment, so it may hold no password: set TRACEDIG_API_KEY")
    return settings


def _from_file() -> dict[str, Any]:
    if not CONFIG_FILE.is_file():
        return {}
    import tomllib

    try:
        table = tomllib.loads(CONFIG_FILE.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"{CONFIG_FILE}: {error}") from None
    return {key.replace("-", "_"): value for key, value in table.items()}


def _from_environment() -> dict[str, Any]:
    found = {name: os.environ.get(f"TRACEDIG_{name.upper()}") for name in Settings.__struct_fields__}
    return {name: value.split(",") if name == "without" else value for name, value in found.items() if value}
