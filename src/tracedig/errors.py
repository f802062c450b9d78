"""Every error that tracedig raises on purpose. Each message is one line, written for the user."""


class TracedigError(Exception):
    """The root of tracedig's errors."""


class UsageError(TracedigError):
    """The request itself is wrong: a bad setting, an ambiguous key, a missing extra."""


class MissingExtra(UsageError):
    """A feature needs an optional dependency."""

    @classmethod
    def for_feature(cls, feature: str, extra: str) -> "MissingExtra":
        return cls(f"{feature} needs the '{extra}' extra: in the tracedig checkout, run pip install '.[{extra}]'")


class InputError(TracedigError):
    """One input was refused. The rest of a batch goes on."""

    def __init__(self, source: str, cause: str) -> None:
        super().__init__(source, cause)
        self.source = source
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.source}: {self.cause}"


class NotATrace(InputError):
    """The file is something else, such as an outcome report or a note. In a folder it is skipped."""


class StoreError(TracedigError):
    """The store cannot be read or written, so the command stops."""


class ModelError(TracedigError):
    """One question got no usable answer. The report names the stage that failed."""

    def __init__(self, message: str, stage: str = "model") -> None:
        super().__init__(message)
        self.stage = stage


class ContextOverflow(ModelError):
    """The prompt does not fit the model. The caller may split it and ask again."""


class ModelAccessError(TracedigError):
    """No question can succeed (a bad key, an unknown model), so the command stops."""


class Paused(TracedigError):
    """The investigation cannot go on now. The same command resumes it."""


class AwaitingAnswers(Paused):
    """Relay requests are waiting for their answers."""


class BudgetExhausted(Paused):
    """The next question would pass `--max-cost` or `--token-budget`."""
