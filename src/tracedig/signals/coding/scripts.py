"""Whether a script can reach the project at all, in the languages whose imports show it."""

import re
import sys
from collections.abc import Set
from typing import NamedTuple


class Language(NamedTuple):
    runner: re.Pattern[str]  # a command that runs the file as a program
    imports: re.Pattern[str]  # the first group that matches is the module
    built_in: Set[str]  # modules that neither belong to a project nor lead to one


# Any module that is not listed counts as the project's, so a short list only makes the rule more careful.
_PYTHON = Language(
    re.compile(r"python[\d.]{0,6} (?!-m )|pytest|unittest|(?:^|&& )\./\S{1,200}\.py"),
    re.compile(r"^[ \t]{0,16}(?:from|import) (\.|\w{1,200})", re.MULTILINE),
    sys.stdlib_module_names - {"zipfile", "tarfile", "shutil", "fileinput"},
)
_JAVASCRIPT = Language(
    re.compile(r"\b(?:node|ts-node|tsx|bun|deno) "),
    re.compile(r"\b(?:require|from|import) ?\(? ?[\"'`](?:node:)?([^\"'`\n]{1,200})|\b(require|import)\("),
    {"assert", "assert/strict", "util", "path", "url", "events", "crypto", "buffer", "test"},
)
_GO = Language(
    re.compile(r"\bgo run \S{1,200}\.go(?! \S{1,200}\.go)"),
    re.compile(r"^(?:import|[ \t]{1,8})(?: ?[\w.]{1,40})? ?\"([\w./-]{1,200})\"$", re.MULTILINE),
    {"fmt", "strings", "strconv", "math", "time", "sort", "errors", "regexp", "bytes", "log", "encoding/json"},
)
_RUBY = Language(
    re.compile(r"\bruby (?!-)"),
    re.compile(r"^[ \t]{0,16}(?:require[ (][\"']([\w./-]{1,200})|(require|load))", re.MULTILINE),
    {"json", "set", "date", "time", "bigdecimal", "pp"},
)
_LANGUAGES = {"py": _PYTHON, "go": _GO, "rb": _RUBY} | dict.fromkeys(("js", "mjs", "cjs", "ts"), _JAVASCRIPT)
_REACHES_OUT = re.compile(
    r"subprocess|os\.(?:system|popen)|importlib|runpy|exec\(|open\(|urllib|socket|http|fetch\(|system[( ]|File\."
)


def stands_alone(path: str, versions: list[str], commands: list[str]) -> bool:
    """No version imports anything but the language's own library, or starts another program."""
    language = _LANGUAGES.get(path.rpartition(".")[2])
    # A file that is handed to some other program, such as a linter, is that program's input.
    if language is None or not all(map(language.runner.search, commands)):
        return False
    modules = {found[found.lastindex or 0] for code in versions for found in language.imports.finditer(code)}
    return modules <= language.built_in and not any(map(_REACHES_OUT.search, versions))
