"""What a finding means if it is the root. Texts are filled in from the finding's facts."""

from typing import Literal, NamedTuple

from tracedig.report import FailureType, Responsible

# Which departures from the reference a finding can account for.
Scope = Literal["own", "call", "record", "undone", "omissions", "hand_over"]


class Reading(NamedTuple):
    failure_type: FailureType
    responsible: Responsible
    cause: str
    link: str  # the root as one step in the causal chain
    intervention: str
    confirmed: float  # the chance that it is a root, where it accounts for a departure from the reference
    alone: float = 0.0  # the same, where there is no reference
    scope: Scope = "own"
    consequence: str = ""  # where no departure says what it cost


HOLD_TO_SCENARIO = "If the user is simulated, hold it to its scenario and rerun before counting this against the agent."
