"""Puts each stage to a model."""

from tracedig.investigation.artifacts import Control, Entailment, Hypothesis, Judgment, PrunedEvidence, SegmentAnalysis
from tracedig.investigation.case import Case
from tracedig.investigation.model import analysis, control, entailment, hypotheses, judge, pruning
from tracedig.investigation.model.transcript import Transcript
from tracedig.llm import Asker


class ModelAnalyst:
    def __init__(self, asker: Asker) -> None:
        self._asker = asker
        self._transcript: Transcript | None = None

    def analyse_segments(self, case: Case) -> list[SegmentAnalysis]:
        return analysis.analyse_segments(case, self._transcript_of(case), self._asker)

    def hypothesise(self, case: Case) -> list[Hypothesis]:
        return hypotheses.hypothesise(case, self._transcript_of(case), self._asker)

    def prune(self, case: Case) -> list[PrunedEvidence]:
        return pruning.prune(case, self._transcript_of(case), self._asker)

    def entail(self, case: Case) -> list[Entailment]:
        return entailment.entail(case, self._transcript_of(case), self._asker)

    def verify_control(self, case: Case) -> Control:
        return control.verify_control(case, self._transcript_of(case), self._asker)

    def judge(self, case: Case) -> Judgment:
        return judge.judge(case, self._transcript_of(case), self._asker)

    def _transcript_of(self, case: Case) -> Transcript:
        if self._transcript is None or self._transcript.run is not case.run:
            self._transcript = Transcript(case.run)
        return self._transcript
