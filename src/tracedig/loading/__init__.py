"""From paths to traces: finding files, opening containers, choosing readers and applying outcomes."""

from tracedig.loading.discovery import Input, discover
from tracedig.loading.outcomes import Outcomes
from tracedig.loading.reading import Reading
from tracedig.loading.scan import Scan
from tracedig.loading.storage import canonical, fingerprint

__all__ = ["Input", "Outcomes", "Reading", "Scan", "canonical", "discover", "fingerprint"]
