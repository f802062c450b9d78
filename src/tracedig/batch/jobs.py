"""One run's investigation, as a worker does it. Jobs write nothing, so a cluster may repeat them."""

import time
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct, field

from tracedig.batch.plan import Planned
from tracedig.errors import Paused, TracedigError
from tracedig.investigation.artifacts import Artifacts, Investigation, StageFailure
from tracedig.report import Report
from tracedig.settings import Settings
from tracedig.store import Encoded

if TYPE_CHECKING:
    from tracedig.llm import Session


class Job(Struct):
    planned: Planned
    key: str
    settings: Settings
    fetched: list[bytes] = field(default_factory=list)
    # Exactly one of these is set on a finished job.
    stored: Report | None = None
    encoded: Encoded | None = None
    paused: Paused | None = None


def run_job(job: Job, session: "Session | None" = None) -> Job:
    if job.stored:
        return job
    from tracedig.investigation.pipeline import investigate
    from tracedig.investigation.reporting import write_report

    started = time.perf_counter()
    trace, job.fetched = job.planned.unpack(job.fetched), []
    asker = session.asker() if session and job.settings.model else None
    try:
        found = investigate(trace, job.settings, asker)
    except Paused as pause:
        job.paused = pause
        return job
    except TracedigError:
        raise
    except Exception as error:
        # A fault of ours on one trace is that trace's result, and must not cost the rest of the batch.
        artifacts = Artifacts(failures=[StageFailure("investigation", f"internal error: {error!r}")])
        found = Investigation(write_report(trace, artifacts, job.settings, asker.name if asker else "rules"), artifacts)
    seconds = time.perf_counter() - started
    job.encoded = Encoded(msgspec.json.encode(found.report), msgspec.json.encode(found.artifacts), seconds)
    return job
