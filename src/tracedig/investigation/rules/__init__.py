"""The analyst that needs no model."""

from tracedig.investigation.rules.analysis import analyse_segments
from tracedig.investigation.rules.evidence import entail, prune
from tracedig.investigation.rules.hypotheses import hypothesise
from tracedig.investigation.rules.verdict import judge, verify_control


class RuleAnalyst:
    analyse_segments = staticmethod(analyse_segments)
    hypothesise = staticmethod(hypothesise)
    prune = staticmethod(prune)
    entail = staticmethod(entail)
    verify_control = staticmethod(verify_control)
    judge = staticmethod(judge)
