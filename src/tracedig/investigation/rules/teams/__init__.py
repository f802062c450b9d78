"""Accounts of a team's run. Findings are weighed in order of turn: each is the root only if none before it is."""

from collections.abc import Iterator
from itertools import groupby
from math import prod

from tracedig.investigation.artifacts import Hypothesis
from tracedig.investigation.rules.general.accounts import Findings, account
from tracedig.investigation.rules.teams.diagnoses import READINGS, Reading
from tracedig.investigation.rules.teams.guesses import guesses
from tracedig.signals.run import Run
from tracedig.signals.signal import Signal
from tracedig.signals.teams.team import team_of

ENDINGS = ("answer_differs", "answer_given", "team_crashed", "search_abandoned")
SEQUELS = ("data_assumed", "checked_by_hand", "progress_stalled", "replanned", "hollow_check")


def explain(run: Run, signals: list[Signal]) -> Iterator[Hypothesis]:
    team = run.view(team_of)
    if team is None:
        return
    findings = Findings(signals)
    suspects = [(s, READINGS[s.kind]) for s in signals if s.kind in READINGS and s.recovered_at is None]
    suspects += guesses(team)
    suspects.sort(key=lambda suspect: (suspect[0].turn, suspect[1].diagnosis.cause is None, -suspect[1].chance))
    still_sound = 1.0
    for _, group in groupby(suspects, key=lambda suspect: suspect[0].turn):
        signs = list(group)
        chance = 1 - prod(1 - reading.chance for _, reading in signs)
        # The strongest sign at a turn tells its story. The others follow it, so that their causes are counted too.
        for place, (root, reading) in enumerate(signs):
            yield _account(root, reading, findings, still_sound * chance / (place + 1))
        still_sound *= 1 - chance


def _account(root: Signal, reading: Reading, findings: Findings, score: float) -> Hypothesis:
    ending = findings.first(*ENDINGS)
    sequels = [ending, *(findings.first(kind) for kind in SEQUELS)]
    hypothesis = account(root, findings, reading.diagnosis, score, sequels=sequels)
    if reading.diagnosis.responsible == "agent" and "speaker" in root.facts:
        hypothesis.responsible_agent = str(root.facts["speaker"])
    if ending and ending is not root:
        hypothesis.consequence = ending.summary
    if any(replan.turn > root.turn for replan in findings.all("replanned")):
        hypothesis.downstream_types.append("unproductive_loop")
    if any(assumed.turn > root.turn for assumed in findings.all("data_assumed")):
        hypothesis.downstream_types.append("invented_information")
    return hypothesis
