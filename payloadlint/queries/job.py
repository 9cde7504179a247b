"""One query, from its first attempt to its output or its failure."""

import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from payloadlint.errors import QueryError
from payloadlint.mcp.terms import terms_for
from payloadlint.payload.model import Payload
from payloadlint.prompt.query_output import Output
from payloadlint.queries.scripts import Prepared
from payloadlint.queries.watch.notes import Notes
from payloadlint.queries.watch.probes import ProbedScript, why_unwatchable, without_probes
from payloadlint.queries.watch.verdict import HandledError, Judge, QueryVerdict
from payloadlint.shell.meaning import programs
from payloadlint.shell.syntax import parse_script
from payloadlint.system import lifeline, process
from payloadlint.system.context import CURSOR_FILE
from payloadlint.text.cleaning import clean, excerpt, plain
from payloadlint.text.masking import mask
from payloadlint.text.times import format_duration

# Read past a cut, so that a secret across it is whole when it is masked.
_SLACK = 8192
_LIMIT_IF_NOT_SHOWN = 16 * 1024 * 1024
SHOWN_OF_A_FAILURE = 4000  # in a prompt
_STDERR_BYTES = 2000
_STDERR_LINES = 10
# What `time` reports, in bash's, GNU's and BSD's words.
_TIMING = r"(?:real|user|sys)\s+[\dm.,]+s?|\s*[\d.]+ ?(?:user|real) .*|\d+inputs\+.*"

# Only chooses the line that a message begins with. No verdict rests on it.
_NAMES_A_CAUSE = r"(?i)error|fatal|fail|denied|not found|no such|cannot|unable|refused|\bHTTP\S* [45]\d\d\b"


class _Failure(NamedTuple):
    reason: str
    said: str = ""  # the end of what it wrote
    cause: str = ""  # the telling line of that
    culprit: str = ""
    lasting: bool = False  # another attempt would be no use


class _CursorCopy:
    """A private copy of the loop's cursor, so that an attempt that fails moves nothing, even while others run."""

    def __init__(self, shared: str) -> None:
        self._shared = Path(shared)
        self.path = Path(f"{shared}-{id(self):x}")
        self._given = _content(self._shared)
        self.is_new = self._given is None
        _replace_content(self.path, self._given)

    def commit(self) -> None:
        """Move the loop's cursor to where the attempt left its copy, if it moved that."""
        if (left := _content(self.path)) != self._given:
            _replace_content(self._shared, left)


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _replace_content(path: Path, content: bytes | None) -> None:
    if content is None:
        path.unlink(missing_ok=True)
    else:
        path.write_bytes(content)


class Job:
    """Runs one query, with its retries, without ever blocking. `running.py` steps several of these at once."""

    def __init__(
        self, prepared: Prepared, payload: Payload, arguments: Sequence[str], environment: Mapping[str, str]
    ) -> None:
        self.prepared = prepared
        self.payload = payload
        self.query = prepared.query
        self.options = self.query.options
        self.command: process.Command | None = None
        self.output: Output | None = None
        self._script = parse_script(prepared.script)
        self._arguments = arguments
        self._environment = {**environment, **prepared.variables}
        self._timeout = self.options.timeout or payload.settings.query_timeout
        max_bytes = self.options.max_bytes or payload.settings.max_bytes
        self._limit = max_bytes if self.query.is_shown_whole else max(max_bytes, _LIMIT_IF_NOT_SHOWN)
        self._attempts = 0
        self._next_attempt = 0.0
        self._notes: int | None = None
        self._cursor: _CursorCopy | None = None

    def step(self) -> bool:
        """Do what can be done without waiting. True once there is an output."""
        if not self._attempts and (reason := why_unwatchable(self._script)):
            self._fail(_Failure(self._readable(reason), lasting=True))
        elif self.command is None and time.monotonic() >= self._next_attempt:
            self._attempts += 1
            try:
                self._start()
            except (OSError, ValueError) as error:
                self.close()
                self._fail(_Failure(f"cannot start bash: {error}"))
        if self.command and (done := self.command.result()):
            self.close()
            outcome = self._outcome(done)
            if isinstance(outcome, _Failure):
                self._fail(outcome)
            else:
                self.output = outcome
                if self._cursor and not outcome.keeps_its_place:
                    self._cursor.commit()
        return self.output is not None

    def close(self) -> None:
        if self.command:
            self.command.close()
        if self._notes is not None:
            os.close(self._notes)
        self.command = self._notes = None

    def _start(self) -> None:
        probed = ProbedScript(self._script)
        self._seen = Notes(probed)
        terms = terms_for(self.payload.cwd, self.payload.settings, self._timeout)
        environment = self._environment | terms.as_environment()
        if CURSOR_FILE in environment:
            self._cursor = _CursorCopy(environment[CURSOR_FILE])
            environment[CURSOR_FILE] = str(self._cursor.path)
        self._notes, writing_end = os.pipe()
        try:
            self.command = process.Command(
                [process.bash()],
                stdin=os.fsencode(lifeline.watcher(writing_end) + probed.bash_input(self._arguments, writing_end)),
                side=(self._notes, self._seen.feed),
                pass_fds=(writing_end, lifeline.descriptor()),
                cwd=self.payload.cwd,
                env=environment,
                timeout=self._timeout,
                limit=self._limit + (_SLACK if self.options.truncate else 0),
                keep=self.options.truncate,
            )
        finally:
            os.close(writing_end)

    def _outcome(self, done: process.Completed) -> Output | _Failure:
        if done.size > self._limit and not self.options.truncate:
            advice = "print less, raise max-bytes, or set truncate="
            return _Failure(f"it printed more than max-bytes ({self._limit}); {advice}", lasting=True)
        stdout, stderr = plain(done.stdout), plain(done.stderr)
        said = without_probes(mask(stderr)).strip("\n")
        if done.ended == "timeout":
            reason = f"timed out after {format_duration(self._timeout)}"
            return _Failure(reason, said or mask(stdout))
        judge = Judge(self._seen, self.options.ok, bool(stdout), bool(stderr))
        verdict = judge.verdict(None if done.ended else done.status)
        # What `until` and `progress` give is not in the prompt, so a failure cannot be shown beside it.
        if verdict.failed or (verdict.culprit and not self.query.is_shown):
            # With 2>&1, or from a program that never writes to stderr, stdout is where the cause is.
            told = said or mask(stdout)
            cause = _cause(told) if said or re.search(_NAMES_A_CAUSE, told) else ""
            return _Failure(self._reason(verdict, said), told, cause, verdict.culprit)
        handled = judge.handled_errors()
        lost = list(filter(self._asked_from_a_place, handled))
        # A script that prints nothing has not told the agent of the error that it tested for.
        untold = [] if stdout.strip() else [error for error in handled if not error.is_probe]
        if self.query.is_shown and not verdict.status and (shown := lost + untold):
            verdict = QueryVerdict(False, shown[0].status, shown[0].culprit)
        return Output(
            self.query,
            clean(self.prepared.shown),
            self._kept(mask(stdout), done),
            self.prepared.since_last,
            cut=done.size > self._limit,
            unmasked=self._kept(stdout, done),
            stderr=_last_lines(said),
            status=verdict.status,
            failed_command=excerpt(self._readable(verdict.culprit), 200),
            handled_error=self._described(handled[0]) if handled else "",
            keeps_its_place=bool(lost),
            whole_digest=(done.digest or "endless") if done.size > self._limit else "",
        )

    def _asked_from_a_place(self, error: HandledError) -> bool:
        """Whether a failed pipeline was given the cursor or a last-… time, and no fallback asked from there."""
        is_new = self._cursor is not None and self._cursor.is_new
        reads_the_file = is_new or not error.program or error.program in programs("filters") | programs("file-readers")
        if CURSOR_FILE in error.culprit and reads_the_file:
            return False
        place = "|".join(rf"{name}\b" for name in (CURSOR_FILE, *self.prepared.last_times))
        return bool(re.search(place, error.pipelines)) and not re.search(place, error.fallback)

    def _described(self, error: HandledError) -> str:
        return f"`{excerpt(self._readable(error.culprit), 200)}` failed with status {error.status}"

    def _kept(self, text: str, done: process.Completed) -> str:
        if done.size <= self._limit:
            return text.rstrip("\n")
        raw = text.encode()
        # Masking and cleaning shorten the text; the slack at the far edge must still fall away.
        room = max(0, min(self._limit, len(raw) - (_SLACK // 2 if done.size > len(done.stdout) else 0)))
        kept = raw[:room] if self.options.truncate == "head" else raw[len(raw) - room :]
        return kept.decode(errors="ignore").rstrip("\n")

    def _reason(self, verdict: QueryVerdict, said: str) -> str:
        reason = f"exit status {verdict.status}"
        if verdict.remark:
            return f"{reason}; {self._readable(verdict.remark)}" if verdict.status else verdict.remark
        if absent := re.search(r"([^\s:]{1,200}): command not found", said):
            return f"{reason}: {absent[1]} was not found on PATH={self._environment.get('PATH', '')}"
        if not said and re.search(r"(?:2|&)> ?/dev/null|> ?/dev/null 2>&1", verdict.culprit):
            return f"{reason}; its own message went to /dev/null"
        return f"{reason}, in {self.payload.cwd}" if "No such file" in said else reason

    def _readable(self, script: str) -> str:
        """A piece of the script with its values written in."""
        variables = self.prepared.variables
        return clean(re.sub(r"\$\{(\w+)\}", lambda match: variables.get(match[1], match[0]), script))

    def _fail(self, failure: _Failure) -> None:
        if not failure.lasting and self._attempts <= self.options.retries:
            self._next_attempt = time.monotonic() + min(0.25 * 2 ** min(self._attempts - 1, 5), 5)
            return
        command, said = clean(self.prepared.shown), failure.said.strip()[-_STDERR_BYTES:]
        if self.options.optional:
            text = f"{failure.reason}\n{failure.said.strip()[-SHOWN_OF_A_FAILURE:]}".rstrip()
            self.output = Output(self.query, command, text, self.prepared.since_last, failed=True, unmasked=text)
            return
        # The cause comes first, since `log` and `status` have room for one line.
        kind = "query" if self.query.is_shown else f"the {self.query.form} query"
        place = f"{self.payload.source.path}:{self.query.line}"
        cause = failure.cause
        lines = [
            cause or failure.reason,
            f"{place}: {kind} `{excerpt(command, 300)}` failed" + (f": {failure.reason}" if cause else ""),
        ]
        if failure.culprit and len(parse_script(self.query.command).stages) > 1:
            lines.append(f"the command that failed: `{excerpt(self._readable(failure.culprit), 200)}`")
        first, _, rest = said.partition("\n")
        lines.append(rest if first.removeprefix("payloadlint: ") == cause else said)
        raise QueryError("\n".join(lines).rstrip())


def _cause(said: str) -> str:
    """The line that most likely says what went wrong."""
    lines = [line.strip() for line in said.splitlines() if line.strip() and not re.fullmatch(_TIMING, line)]
    if ours := [line for line in lines if line.startswith("payloadlint: ")]:
        return excerpt(ours[0].removeprefix("payloadlint: "), 300)
    telling = [] if "Traceback (most" in said else [line for line in lines if re.search(_NAMES_A_CAUSE, line)]
    return excerpt(telling[0] if telling else lines[-1], 300) if lines else ""


def _last_lines(text: str) -> str:
    return "\n".join(text.strip("\n").split("\n")[-_STDERR_LINES:])[-_STDERR_BYTES:].rstrip()
