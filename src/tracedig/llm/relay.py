"""A model with no API: requests are files in `DIR/requests`, and someone puts the answers in `DIR/answers`."""

import codecs
import json
import re
import uuid
from pathlib import Path
from typing import Any

import msgspec

from tracedig.errors import ModelAccessError, UsageError
from tracedig.llm.request import Reply, Request, encodable, one_call
from tracedig.tokens import estimate_tokens

_REQUEST_ID = re.compile(r"[0-9a-f]{20}")


class RelayRequest(msgspec.Struct):
    """The content of a request file."""

    id: str
    stage: str
    instructions: str
    prompt: str
    schema: dict[str, Any]


def pending_requests(folder: Path) -> list[RelayRequest]:
    """The requests that have no answer yet, in the order of their ids."""
    ids = sorted(path.stem for path in (folder / "requests").glob("*.json") if _REQUEST_ID.fullmatch(path.stem))
    return [read_request(folder, request_id) for request_id in ids if _answer_text(folder, request_id) is None]


def read_request(folder: Path, request_id: str) -> RelayRequest:
    path = _request_file(folder, request_id)
    try:
        return msgspec.json.decode(path.read_bytes(), type=RelayRequest)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise UsageError(f"{path}: not a relay request ({error}); delete it to have it written again") from None


def write_answer(folder: Path, request_id: str, answer: str | dict[str, Any]) -> None:
    """Answer one request. The answer is checked when the investigation resumes."""
    _request_file(folder, request_id)
    text = answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)
    _write(folder, "answers", request_id, encodable(text).encode())


def post(folder: Path, request: Request) -> None:
    schema = json.loads(request.schema_json)
    content = RelayRequest(request.id, request.stage, request.instructions, request.prompt, schema)
    _write(folder, "requests", content.id, msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def collect(folder: Path, request: Request) -> Reply | None:
    text = _answer_text(folder, request.id)
    return None if text is None else Reply(text, one_call(request.tokens, estimate_tokens(text), None))


def _request_file(folder: Path, request_id: str) -> Path:
    path = folder / "requests" / f"{request_id}.json"
    if not (_REQUEST_ID.fullmatch(request_id) and path.is_file()):
        raise UsageError(f"{folder}: there is no request {request_id!r}")
    return path


def _answer_text(folder: Path, request_id: str) -> str | None:
    path = folder / "answers" / f"{request_id}.json"
    try:
        data = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise ModelAccessError(f"{path}: cannot read the answer: {error.strerror}") from None
    # Windows PowerShell redirects output as UTF-16.
    encoding = "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    # An empty file is an answer that is still being written.
    return data.decode(encoding, errors="replace").strip() or None


def _write(folder: Path, kind: str, request_id: str, data: bytes) -> None:
    draft = folder / f".{uuid.uuid4().hex}.tmp"
    try:
        for name in ("requests", "answers"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        draft.write_bytes(data)
        draft.replace(folder / kind / f"{request_id}.json")
    except OSError as error:
        raise ModelAccessError(f"{folder}: cannot write to the relay folder: {error.strerror}") from None
