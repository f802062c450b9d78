"""The same run in every format and call syntax. A new reader adds its rendering to one of these modules."""

from tests.formats.renderings import agents, benchmarks, chat, frameworks  # noqa: F401
from tests.formats.renderings.run import RENDERINGS as RENDERINGS
