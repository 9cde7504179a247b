"""Run the queries. A failed query is never an empty result."""

import contextlib
import os
import re
import threading
from collections.abc import Iterable, Mapping

from payloadlint import process
from payloadlint.errors import QueryError
from payloadlint.payload.model import Payload, Query
from payloadlint.prompt.output import Output
from payloadlint.prompt.values import Values
from payloadlint.queries.environment import for_queries
from payloadlint.queries.guarding import ABORT_MARK, NOTHING_FOUND, PRELUDE_MARK
from payloadlint.queries.scripts import Prepared, prepare
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.times import format_duration

# Read past a cut, so that a secret across it is whole when it is masked.
_SLACK = 8192
_PROGRESS_LIMIT = 16 * 1024 * 1024
_STDERR_SHOWN = 2000


class Runner:
    def __init__(self, payload: Payload, values: Values, environment: Mapping[str, str]) -> None:
        self.payload = payload
        self.values = values
        self.environment = for_queries(environment) | {"ARGUMENTS": " ".join(values.arguments)}
        self._cancel = threading.Event()
        self._cleanup = contextlib.ExitStack()

    def __enter__(self) -> "Runner":
        """Prepare every query, so that a missing value stops the tick before anything has run."""
        with self._cleanup:
            jobs = prepare(self.payload, self.values, self.environment.get("PATH", os.defpath), self._stamp_file)
            self._jobs = {job.query: job for job in jobs}
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def run(self, queries: Iterable[Query]) -> list[Output]:
        jobs = [self._jobs[query] for query in queries]
        if self.payload.settings.jobs == 1 or len(jobs) < 2:
            return self._within_total(map(self._run, jobs))
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(self.payload.settings.jobs) as pool:
            try:
                return self._within_total(pool.map(self._run_unless_failed, jobs))
            except BaseException:
                self._cancel.set()
                raise

    def _within_total(self, results: Iterable[Output | None]) -> list[Output]:
        outputs = []
        total = 0
        for output in filter(None, results):
            outputs.append(output)
            total += len(output.text.encode()) if output.query.is_shown else 0
            if total > self.payload.settings.max_prompt_bytes:
                raise too_large(self.payload, outputs, total)
        return outputs

    def _stamp_file(self, moment: float) -> str:
        import tempfile

        stamp = self._cleanup.enter_context(tempfile.NamedTemporaryFile(prefix="payloadlint-"))  # noqa: SIM115
        os.utime(stamp.name, (moment, moment))
        return stamp.name

    def _run_unless_failed(self, job: Prepared) -> Output | None:
        """One failure ends the tick, so the other queries stop and only that one is reported."""
        try:
            return None if self._cancel.is_set() else self._run(job)
        except QueryError:
            if self._cancel.is_set():
                return None
            self._cancel.set()
            raise

    def _run(self, job: Prepared) -> Output:
        options = job.query.options
        limit = _PROGRESS_LIMIT if not job.query.is_shown else options.max_bytes or self.payload.settings.max_bytes
        for attempt in range(options.retries + 1):
            if attempt and self._cancel.wait(min(0.25 * 2 ** min(attempt - 1, 5), 5)):
                break
            done = self._execute(job, limit)
            failure = self._failure(job, done, limit)
            if failure is None:
                text = _kept_text(done, limit, options.truncate)
                return Output(job.query, clean(job.shown), text, job.since_last, cut=done.size > limit, unmasked=text)
            if done.size > limit and not options.truncate:
                break
        assert failure is not None
        if options.optional:
            return Output(job.query, clean(job.shown), failure, job.since_last, failed=True)
        kind = "query" if job.query.is_shown else f"the {job.query.form} query"
        raise QueryError(
            f"{self.payload.source.path}:{job.query.line}: {kind} `{excerpt(clean(job.shown), 300)}` failed: {failure}"
        )

    def _execute(self, job: Prepared, limit: int) -> process.Completed:
        options = job.query.options
        try:
            return process.capture(
                [process.bash(), "-c", job.script, "bash", *self.values.arguments],
                cwd=self.payload.cwd,
                env={**self.environment, **job.variables, "PWD": self.payload.cwd},
                timeout=options.timeout or self.payload.settings.query_timeout,
                limit=limit + (_SLACK if options.truncate else 0),
                keep=options.truncate,
                cancel=self._cancel,
            )
        except OSError as error:
            return process.Completed(126, b"", f"cannot start bash: {error}".encode(), 0, None)

    def _failure(self, job: Prepared, done: process.Completed, limit: int) -> str | None:
        options = job.query.options
        stderr = clean(done.stderr)
        aborted = re.search(rf"{ABORT_MARK}(\d+)\n", stderr)
        status = int(aborted[1]) if aborted else done.status
        if done.size > limit and not options.truncate:
            return f"it printed more than max-bytes ({limit}); print less, raise max-bytes, or set truncate="
        if done.ended in ("timeout", "cancelled"):
            reason = f"timed out after {format_duration(options.timeout or self.payload.settings.query_timeout)}"
        elif not aborted and (done.ended or status in options.ok or status == NOTHING_FOUND):
            return None
        else:
            reason = f"exit status {status}"
            if absent := re.search(r"([^\s:]{1,200}): command not found", stderr):
                reason += f": {absent[1]} was not found on PATH={self.environment.get('PATH', '')}"
            elif "No such file" in stderr:
                reason += f", in {self.payload.cwd}"
        # On a syntax error bash quotes the whole line, which starts with our own helpers.
        said = re.sub(rf"(?m){ABORT_MARK}\d+\n|^environment: |^.{{0,200}}`{PRELUDE_MARK}.*", "", stderr).strip()
        said = said or clean(done.stdout).strip()  # with 2>&1, that is where the cause is
        return f"{reason}\n{said[-_STDERR_SHOWN:]}".rstrip()


def _kept_text(done: process.Completed, limit: int, keep: str | None) -> str:
    text = clean(done.stdout)
    if done.size <= limit:
        return text.rstrip("\n")
    raw = text.encode()
    # Masking and cleaning shorten the text; the slack at the far edge must still fall away.
    room = max(0, min(limit, len(raw) - (_SLACK // 2 if done.size > len(done.stdout) else 0)))
    return (raw[:room] if keep == "head" else raw[len(raw) - room :]).decode(errors="ignore").rstrip("\n")


def too_large(payload: Payload, outputs: list[Output], size: int) -> QueryError:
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
