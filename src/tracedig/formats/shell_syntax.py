"""Splits a shell command line into simple commands. It never runs anything and never fails."""

import re

from msgspec import Struct

# What a command does shows in its first few hundred words, and the bound keeps the work linear.
_MOST_TOKENS = 600
_TOKEN = re.compile(
    r"""(?:[ \t\r]|\\\n)*+(?:
      (?P<comment>\#[^\n]*+)
    | (?P<redirect>[0-9&]?(?:<<<|<<-?|>>|>&|>\|?|<))
    | (?P<operator>&&|\|\||[|&;()\n])
    | (?P<word>(?:[^\s'"\\|&;<>()]++|\\.|'[^']*+'|"(?:[^"\\]++|\\.)*+")++)
    | .)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED = re.compile(r"""'([^']*+)'|"((?:[^"\\]++|\\.)*+)"|\\(.)""", re.DOTALL)
_ESCAPED_IN_QUOTES = re.compile(r'\\(["\\$`])')


class Step(Struct):
    """One simple command."""

    words: list[str] = []
    writes: list[str] = []  # the files that its output is redirected to
    stdin: str | None = None  # a here-document
    piped: bool = False  # it reads the output of the step before


def steps_of(command: str) -> list[Step]:
    steps, position, redirect = [Step()], 0, ""
    documents: list[tuple[Step, str]] = []
    for _ in range(_MOST_TOKENS):
        if not (token := _TOKEN.match(command, position)):
            break
        position, step = token.end(), steps[-1]
        if word := token["word"]:
            word = _unquoted(word)
            if not redirect:
                step.words.append(word)
            elif redirect in ("<<", "<<-"):
                documents.append((step, word))
            elif redirect in (">", ">>", ">|", "1>", "1>>", "&>") and not word.startswith("/dev/"):
                step.writes.append(word)
            redirect = ""
        elif operator := token["operator"]:
            while operator == "\n" and documents:
                owner, marker = documents.pop(0)
                owner.stdin, position = _here_document(command, position, marker)
            steps.append(Step(piped=operator == "|"))
        else:
            redirect = token["redirect"] or ""
    return [step for step in steps if step.words or step.writes]


def _here_document(command: str, start: int, marker: str) -> tuple[str, int]:
    position = start
    while marker and (found := command.find(marker, position)) >= 0:
        line_start = command.rfind("\n", 0, found) + 1
        position = command.find("\n", found) + 1 or len(command)
        if command[line_start:position].strip() == marker:
            return command[start : max(start, line_start - 1)], position
    return command[start:], len(command)


def _unquoted(word: str) -> str:
    if "'" not in word and '"' not in word and "\\" not in word:
        return word
    return _QUOTED.sub(lambda part: part[1] or part[3] or _ESCAPED_IN_QUOTES.sub(r"\1", part[2] or ""), word)
