"""Works out what a shell command line does, and to which files."""

import posixpath
import re
from functools import lru_cache
from itertools import pairwise

from msgspec.structs import replace

from tracedig.formats.effects import Effect, code_effect, patch_effect
from tracedig.formats.shell_syntax import Step, steps_of
from tracedig.trace import ToolKind


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


SUBMIT_MARKS = ("COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "MINI_SWE_AGENT_FINAL_OUTPUT")
_PREFIXES = word_set("sudo env time timeout nohup nice exec xargs npx bunx xvfb-run do then else if while until ! {")
_LAUNCHERS = word_set("uv poetry pipenv pdm hatch conda bundle coverage")
_SILENT = word_set("cd pushd popd export set source . for done fi } true : unset echo printf mkdir chmod exit")
_VIEWERS = word_set("cat head tail less more nl bat wc stat file od xxd hexdump jq sed awk cut sort uniq pwd diff cmp")
_SCRIPTED = word_set("sed awk jq")
_OPTIONS_WITH_A_VALUE = word_set("-A -B -C -m -g -t --include --exclude --exclude-dir --glob --type")
_MATCHERS = word_set("grep egrep fgrep rg ag ack")
_FINDERS = word_set("find fd ls tree locate which whereis du")
_ANSWER_BY_STATUS = _MATCHERS | word_set("diff cmp test [ [[ which pgrep")
_WRITERS = _VIEWERS | {"echo", "printf"}
_FILE_MOVERS = word_set("rm mv cp touch rmdir unlink truncate")
_WAITERS = word_set("sleep wait watch jobs ps pgrep")
_SHELLS = word_set("bash sh zsh dash")
_CHECKERS = word_set(
    "pytest py.test unittest nose2 nosetests tox nox doctest jest vitest mocha ava rspec phpunit ctest bats "
    "ruff flake8 pylint pyflakes pycodestyle mypy pyright py_compile eslint tsc shellcheck rubocop golangci-lint "
    "pre-commit"
)
_BUILD_TOOLS = word_set("npm yarn pnpm bun deno cargo go make just mvn gradle gradlew dotnet mix swift bazel rake")
_CHECK_TARGETS = word_set("test tests check lint typecheck clippy vet verify")
_GIT: dict[str, ToolKind] = {
    **dict.fromkeys(("diff", "log", "show", "status", "blame", "branch", "rev-parse", "remote"), "read"),
    **dict.fromkeys(("grep", "ls-files"), "search"),
    **dict.fromkeys(("checkout", "restore", "reset", "stash", "revert", "clean"), "revert"),
}
# In a line of several commands, the one that comes last here says what the line is for.
_RANKS = ("other", "wait", "read", "search", "browse", "move", "run", "test", "revert", "edit", "submit")
_LOOKING = ("read", "search", "browse")
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*|node|ruby|perl|php|Rscript")
_TEST_SCRIPT = re.compile(r"(test_.*|.*_test|tests?|run_?tests?|.*\.(test|spec))(\.\w+)?")
_PATH = re.compile(r"[\w./~@+-]{1,300}")
_EXTENSION = re.compile(r"\.[A-Za-z]\w{0,7}$")
_IN_PLACE = re.compile(r"-[a-zA-Z0-9]{0,4}i|--in-place")
_CACHED_LENGTH = 2000


def command_effect(command: str) -> Effect:
    return _remembered(command) if len(command) < _CACHED_LENGTH else _effect(command)


def _effect(command: str, nested: bool = False) -> Effect:
    folder, last, effects = "", "", []
    steps = steps_of(command)
    for index, step in enumerate(steps):
        program, arguments = _invocation(step.words)
        if program == "cd" and arguments:
            folder = posixpath.join(folder, arguments[0])
        if step.piped and step.stdin is None and index:
            step.stdin = _printed(steps[index - 1])
        effect = _step_effect(program, arguments, step, nested)
        if folder and effect.paths:
            effect = replace(effect, paths=tuple(posixpath.normpath(posixpath.join(folder, p)) for p in effect.paths))
        if step.piped and effect.kind in ("read", "search") and not effect.paths:
            effect = Effect("other")  # a filter
        effects.append(effect)
        last = arguments[0] if program == "git" and arguments else program
    if "stash pop" in command and any(effect.kind in ("run", "test") for effect in effects):
        effects = [effect for effect in effects if effect.kind != "revert"]  # a look at the old behaviour
    if any(step.words[:1] == ["sleep"] for step in steps):
        effects = [Effect("wait") if effect.kind in _LOOKING else effect for effect in effects]  # polling
    return _combined(effects, last in _ANSWER_BY_STATUS)


_remembered = lru_cache(maxsize=1024)(_effect)


def _printed(step: Step) -> str | None:
    """What a step sends down a pipe, where the command line spells it out."""
    program = step.words[0] if step.words else ""
    return " ".join(step.words[1:]) if program in ("echo", "printf") else step.stdin if program == "cat" else None


def _combined(effects: list[Effect], answers_by_status: bool) -> Effect:
    if not effects:
        return Effect("run")
    main = max(effects, key=_rank)
    alike = [effect for effect in effects if _rank(effect) == _rank(main)]
    changes = [effect.change for effect in alike if effect.change]
    return Effect(
        "run" if main.kind == "other" else main.kind,
        tuple(dict.fromkeys(path for effect in alike for path in effect.paths)),
        "\n".join(changes) if changes else main.change,
        True,
        answers_by_status or effects[-1].answers_by_status,
        effects[-1].status_hidden or (main.kind in ("run", "test") and effects[-1] is not alike[-1]),
    )


def _rank(effect: Effect) -> int:
    return _RANKS.index("move" if effect.kind == "edit" and effect.change is None else effect.kind)


def _invocation(words: list[str]) -> tuple[str, list[str]]:
    """The program and its arguments, past variables and wrappers such as `timeout 60` or `uv run`."""
    for index, word in enumerate(words):
        name = posixpath.basename(word)
        launching = name in _LAUNCHERS and words[index + 1 : index + 2] in (["run"], ["exec"])
        option = index and (word.startswith("-") or word[:1].isdigit() or word == "run")
        if not (name in _PREFIXES or launching or option or "=" in word):
            return word if word.startswith("./") else name, words[index + 1 :]
    return "", []


def _step_effect(program: str, arguments: list[str], step: Step, nested: bool) -> Effect:
    operands = [word for word in arguments if not word.startswith("-")]
    if program == "echo" and any(mark in arguments for mark in SUBMIT_MARKS):
        return Effect("submit")
    if written := _writing(program, arguments, operands, step):
        return written
    if program in _SILENT or not program:
        return Effect("other")
    if program in _WAITERS or (program == "tail" and "-f" in arguments):
        return Effect("wait")
    if program in _VIEWERS:
        return Effect("read", _files(_scripts_and_files(arguments)[1] if program in _SCRIPTED else operands))
    if program in _MATCHERS:
        return Effect("search", _files(_scripts_and_files(arguments)[1]))
    if program in _FINDERS:
        return Effect("search", _files(arguments[:1] if program == "find" else operands))
    if program in ("curl", "wget", "lynx"):
        return Effect("browse")
    if program == "git":
        return _git(arguments, step)
    if program in _SHELLS and not nested and operands and arguments[0] in ("-c", "-lc", "-ic"):
        return _effect(operands[0], nested=True)
    return _running(program, arguments, operands, step)


def _writing(program: str, arguments: list[str], operands: list[str], step: Step) -> Effect | None:
    if program in ("apply_patch", "applypatch", "patch"):
        patched = patch_effect(step.stdin or (operands[0] if operands and program != "patch" else ""))
        return patched if patched.paths else replace(patched, paths=_files(operands[:1]))
    if program in ("sed", "perl") and any(map(_IN_PLACE.match, arguments)):
        scripts, files = _scripts_and_files(arguments)
        return Effect(
            "edit", tuple(word for word in files if _PATH.fullmatch(word.replace("*", ""))), "\n".join(scripts)
        )
    if program == "tee" and operands and step.stdin is not None:
        return Effect("edit", tuple(operands), step.stdin)
    if step.writes and (program in _WRITERS or not program) and (step.stdin is not None or not step.piped):
        return Effect("edit", tuple(step.writes), " ".join(operands) if step.stdin is None else step.stdin)
    if program in _FILE_MOVERS:
        return Effect("edit", tuple(operands[-1:] if program == "cp" else operands))
    return None


def _git(arguments: list[str], step: Step) -> Effect:
    while arguments and arguments[0].startswith("-"):
        arguments = arguments[2 if arguments[0] in ("-C", "-c") else 1 :]
    action, *rest = arguments or [""]
    if action == "apply":
        return Effect("revert") if "-R" in rest else patch_effect(step.stdin or "")
    harmless = {"checkout": ("-b", "-B"), "stash": ("pop", "apply", "list", "show"), "restore": ("--staged",)}
    if any(word in harmless.get(action, ()) for word in rest):
        return Effect("run")
    kind = _GIT.get(action, "run")
    return Effect(kind, () if kind == "run" else tuple(word for word in rest if _is_named_file(word)))


def _running(program: str, arguments: list[str], operands: list[str], step: Step) -> Effect:
    if _INTERPRETER.fullmatch(program) or program in _SHELLS:
        if "-c" in arguments[:2] or not operands:
            return code_effect(operands[0] if operands else step.stdin or "")
        program, operands = operands[0], operands[1:]
    name = posixpath.basename(program)
    files = tuple(filter(_is_named_file, [program, *(word.partition("::")[0] for word in operands)]))
    is_check = name in _CHECKERS or _TEST_SCRIPT.fullmatch(name[:100]) is not None
    if name in _BUILD_TOOLS or name in ("manage.py", "setup.py", "django", "django-admin"):
        is_check = any(word.partition(":")[0] in _CHECK_TARGETS for word in operands[:2])
    return Effect("test" if (is_check and name != "test") or program.endswith("/test") else "run", files)


def _scripts_and_files(arguments: list[str]) -> tuple[list[str], list[str]]:
    """As sed and grep take them: the script or pattern follows `-e`, or else is the first operand."""
    scripts: list[str] = []
    operands: list[str] = []
    for before, word in pairwise(["", *arguments]):
        if before in ("-e", "-pe"):
            scripts.append(word)
        elif word and not word.startswith("-") and before not in _OPTIONS_WITH_A_VALUE:
            operands.append(word)
    return (scripts, operands) if scripts else (operands[:1], operands[1:])


def _files(operands: list[str]) -> tuple[str, ...]:
    return tuple(word for word in operands if _PATH.fullmatch(word) and not word.lstrip("+-").isdigit())


def _is_named_file(word: str) -> bool:
    return bool(_PATH.fullmatch(word) and _EXTENSION.search(word)) and not word.startswith("-")
