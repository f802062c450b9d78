"""Counts and shares in words."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share(count: int, total: int) -> str:
    """A share that shows its denominator."""
    return f"{count / total:.0%} ({count:,}/{total:,})" if total else "-"
