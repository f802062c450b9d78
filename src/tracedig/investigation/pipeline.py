"""The investigation, top to bottom."""

from typing import TYPE_CHECKING

from tracedig.errors import ModelError
from tracedig.investigation import ablations
from tracedig.investigation.artifacts import Artifacts, Investigation, StageFailure
from tracedig.investigation.case import Analyst, Case, reveal
from tracedig.investigation.reporting import write_report
from tracedig.investigation.rules import RuleAnalyst
from tracedig.investigation.segments import cut_and_select
from tracedig.settings import Settings
from tracedig.signals import find_signals
from tracedig.signals.run import Run
from tracedig.trace import Trace

if TYPE_CHECKING:
    from tracedig.llm import Asker


def investigate(trace: Trace, settings: Settings, asker: "Asker | None" = None) -> Investigation:
    """Investigate one run: with the model behind `asker`, or else by rules."""
    visible = reveal(trace, settings.reveal)
    if asker is None:
        case = open_case(visible, settings)
        _explore_segments(case, RuleAnalyst())
        _weigh(case, RuleAnalyst())
        artifacts = case.artifacts
    else:
        artifacts = _investigate_with_model(visible, settings, asker)
    analyst = "rules" if asker is None else asker.name
    return Investigation(write_report(trace, artifacts, settings, analyst), artifacts)


def open_case(visible: Trace, settings: Settings) -> Case:
    run = Run(visible)
    return Case(run, settings, Artifacts(signals=find_signals(run)))


def _investigate_with_model(visible: Trace, settings: Settings, asker: "Asker") -> Artifacts:
    from tracedig.investigation.model import ModelAnalyst
    from tracedig.investigation.model.full_context import read_whole_trace
    from tracedig.investigation.recursive import explore_in_repl
    from tracedig.redaction import Redactor

    redactor = Redactor()
    case = open_case(redactor.redact(visible) if settings.redact else visible, settings)
    analyst = ModelAnalyst(asker)
    try:
        if settings.method == "full-context":
            read_whole_trace(case, asker)
        elif settings.method == "recursive":
            case.artifacts.hypotheses = explore_in_repl(case, asker)
            _weigh(case, analyst)
        else:
            _explore_segments(case, analyst)
            _weigh(case, analyst)
    except ModelError as error:
        # The rules never stand in for the model: the report stops here and says why.
        case.artifacts.failures.append(StageFailure(error.stage, str(error)))
    artifacts = redactor.restore(case.artifacts)
    artifacts.model_calls = asker.calls
    return artifacts


def _explore_segments(case: Case, analyst: Analyst) -> None:
    found, without = case.artifacts, case.settings.without
    found.segments = ablations.whole_run(case) if "segmentation" in without else cut_and_select(case)
    found.analyses = analyst.analyse_segments(case)
    found.hypotheses = analyst.hypothesise(case)


def _weigh(case: Case, analyst: Analyst) -> None:
    found, without = case.artifacts, case.settings.without
    found.pruned = ablations.keep_all(case) if "pruning" in without else analyst.prune(case)
    found.entailments = ablations.trust_all(case) if "entailment" in without else analyst.entail(case)
    found.control = None if "control" in without else analyst.verify_control(case)
    found.judgment = analyst.judge(case)
