"""Keeps a command within `--max-cost` and `--token-budget`, however many calls are in flight."""

import threading

from tracedig.errors import BudgetExhausted
from tracedig.report import Spend
from tracedig.settings import Settings


class Budget:
    """A call reserves the most that it can use, and settles for what it did use."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._used = Spend()
        self._reserved: list[Spend] = []
        self._exhausted: str | None = None
        self._changed = threading.Condition()

    def reserve(self, most: Spend) -> None:
        with self._changed:
            # Calls in flight seldom use all that they reserved, so only settled amounts can exhaust the budget.
            while not self._exhausted and (reason := self._overrun(Spend.total([most, *self._reserved]))):
                if self._reserved:
                    self._changed.wait()
                else:
                    self._exhausted = reason
                    self._changed.notify_all()
            if self._exhausted:
                raise BudgetExhausted(self._exhausted)
            self._reserved.append(most)

    def settle(self, most: Spend, used: Spend) -> None:
        with self._changed:
            self._reserved.remove(most)
            self._used = Spend.total([self._used, used])
            self._changed.notify_all()

    def _overrun(self, more: Spend) -> str | None:
        tokens, more_tokens = (spend.input_tokens + spend.output_tokens for spend in (self._used, more))
        cost, more_cost = self._used.cost or 0.0, more.cost or 0.0
        token_budget, max_cost = self._settings.token_budget, self._settings.max_cost
        if token_budget and tokens + more_tokens > token_budget:
            state = f"--token-budget {token_budget}: {tokens:,} tokens used and the next call may take {more_tokens:,}"
            too_small = more_tokens > token_budget
        elif max_cost and cost + more_cost > max_cost:
            state = f"--max-cost {max_cost:g}: ${cost:.4f} spent and the next call may cost ${more_cost:.4f}"
            too_small = more_cost > max_cost
        else:
            return None
        advice = "raise the budget to resume" if too_small else "run the same command to resume with a new budget"
        return f"stopped at {state}; {advice}"
