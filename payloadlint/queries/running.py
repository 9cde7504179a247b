"""Running a payload's queries, several at once. A failed query raises an error, and is never an empty result."""

import contextlib
import os
from collections import deque
from collections.abc import Iterable, Mapping

from payloadlint.errors import QueryError
from payloadlint.payload.model import Payload, Query
from payloadlint.prompt.query_output import Output
from payloadlint.prompt.values import Values
from payloadlint.queries.environment import for_queries
from payloadlint.queries.job import Job
from payloadlint.queries.scripts import prepare
from payloadlint.system import process, signals
from payloadlint.text.cleaning import excerpt


class Runner:
    """Runs the queries of one payload for one tick. It has to be entered as a context manager first."""

    def __init__(self, payload: Payload, values: Values, environment: Mapping[str, str]) -> None:
        self.payload = payload
        self.values = values
        self.environment = for_queries(environment) | {"ARGUMENTS": " ".join(values.arguments), "PWD": payload.cwd}
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> "Runner":
        """Prepare every query, so that a missing value stops the tick before anything has run."""
        with self._cleanup:
            scripts = prepare(self.payload, self.values, self.environment.get("PATH", os.defpath), self._stamp_file)
            self.prepared = {script.query: script for script in scripts}
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def run(self, queries: Iterable[Query]) -> list[Output]:
        """Run up to `jobs` queries at once, all from this thread. The first failure ends the others."""
        jobs = [Job(self.prepared[query], self.payload, self.values.arguments, self.environment) for query in queries]
        waiting = deque(jobs)
        running: list[Job] = []
        with contextlib.ExitStack() as started:
            while waiting or running:
                signals.check()
                while waiting and len(running) < self.payload.settings.jobs:
                    running.append(started.enter_context(contextlib.closing(waiting.popleft())))
                unfinished = [job for job in running if not job.step()]
                if unfinished == running:
                    process.advance([job.command for job in running if job.command])
                else:
                    self._require_room([job.output for job in jobs if job.output])
                running = unfinished
        return [job.output for job in jobs if job.output]

    def _require_room(self, outputs: list[Output]) -> None:
        total = sum(len(output.text.encode()) for output in outputs if output.query.is_shown_whole)
        if total > self.payload.settings.max_prompt_bytes:
            raise too_large(self.payload, outputs, total)

    def _stamp_file(self, moment: float) -> str:
        import tempfile

        stamp = self._cleanup.enter_context(tempfile.NamedTemporaryFile(prefix="payloadlint-"))  # noqa: SIM115
        os.utime(stamp.name, (moment, moment))
        return stamp.name


def too_large(payload: Payload, outputs: list[Output], size: int) -> QueryError:
    """The error for a prompt over `max-prompt-bytes`, which names its largest parts."""
    parts = [
        (len(output.text.encode()), f"line {output.query.line}: `{excerpt(output.command)}`")
        for output in outputs
        if output.query.is_shown
    ]
    parts.append((len(payload.source.text.encode()), "the payload's own text"))
    largest = "".join(f"\n  {length} bytes from {what}" for length, what in sorted(parts, reverse=True)[:3])
    limit = payload.settings.max_prompt_bytes
    return QueryError(
        f"{payload.source.path}: the prompt has at least {size} bytes, over max-prompt-bytes ({limit}). "
        f"The largest parts:{largest}"
    )
