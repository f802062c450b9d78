"""Find where an LLM agent's run first went wrong.

The names in `__all__` are the public API. Each is imported on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "Event": "trace",
    "InputError": "errors",
    "Limits": "limits",
    "Paused": "errors",
    "Report": "report",
    "Trace": "trace",
    "TracedigError": "errors",
    "align": "fleet.alignment",
    "benchmark": "bench.api",
    "compare": "fleet.comparison",
    "diagnose": "api",
    "estimate": "api",
    "explain": "api",
    "find_patterns": "fleet.patterns",
    "investigate": "api",
    "label": "bench.api",
    "load": "api",
    "playbook": "api",
    "sample": "bench.api",
    "to_json": "api",
    "to_markdown": "render.markdown",
    "to_text": "api",
    "triage": "fleet.triage",
    "validate_labels": "bench.api",
    "write_html": "api",
}
__all__ = sorted(_HOMES)

if TYPE_CHECKING:
    from tracedig.api import diagnose as diagnose
    from tracedig.api import estimate as estimate
    from tracedig.api import explain as explain
    from tracedig.api import investigate as investigate
    from tracedig.api import load as load
    from tracedig.api import playbook as playbook
    from tracedig.api import to_json as to_json
    from tracedig.api import to_text as to_text
    from tracedig.api import write_html as write_html
    from tracedig.bench.api import benchmark as benchmark
    from tracedig.bench.api import label as label
    from tracedig.bench.api import sample as sample
    from tracedig.bench.api import validate_labels as validate_labels
    from tracedig.errors import InputError as InputError
    from tracedig.errors import Paused as Paused
    from tracedig.errors import TracedigError as TracedigError
    from tracedig.fleet.alignment import align as align
    from tracedig.fleet.comparison import compare as compare
    from tracedig.fleet.patterns import find_patterns as find_patterns
    from tracedig.fleet.triage import triage as triage
    from tracedig.limits import Limits as Limits
    from tracedig.render.markdown import to_markdown as to_markdown
    from tracedig.report import Report as Report
    from tracedig.trace import Event as Event
    from tracedig.trace import Trace as Trace
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'tracedig' has no attribute '{name}'")
        return getattr(import_module(f"tracedig.{_HOMES[name]}"), name)
