"""Which command of a running script ended with which status, from the notes of its probes. Nothing is judged here.

A note is a line: its kind, the probe's number, a status, and the probes of the function calls that it ran in.

- `status`: a command has ended.
- `ended`: a subshell or a block has ended.
- `passed`: the status that this probe reports next only repeats one from inside, or is `ls` finding no match.
- `opened`: a command's redirections have worked.
- `finished`: the script has reached its end.
"""

import re
from collections import Counter
from typing import NamedTuple

from payloadlint.queries.watch.probes import ProbedScript
from payloadlint.shell.syntax import ERREXIT, Stage
from payloadlint.text.source import Span


class Exit(NamedTuple):
    """A command or a subshell ended with a status other than 0."""

    stage: Stage
    status: int
    callers: tuple[Stage, ...] = ()  # the calls of the functions that it ran in
    role: str = "command"  # as for a probe; `redirection` if it could not open a file, and `glob` for no match in `ls`
    reader_left: bool = False  # a later stage of its pipeline had already ended

    @property
    def chain(self) -> tuple[Stage, ...]:
        return (*self.callers, self.stage)

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for exits that would be judged alike, so that a long loop keeps one."""
        return self.status, self.role, self.reader_left, *((stage.span, stage.flow) for stage in self.chain)


class Notes:
    """What the probes of one run have reported so far."""

    def __init__(self, probed: ProbedScript) -> None:
        self.script = probed.script
        self.final_status: int | None = None  # None unless the script ran to its end
        self.last: Exit | None = None
        self._probes = probed.probes
        self._exits: dict[tuple[object, ...], Exit] = {}
        self._retrying: dict[tuple[object, ...], tuple[Span, Exit]] = {}  # each with the `break` that would excuse it
        self._announced: Counter[tuple[str, int, int]] = Counter()  # notes that explain their probe's next status
        self._endings: Counter[Span] = Counter()  # how often each stage of a pipeline has ended
        self._entered: set[int] = set()  # the calls that are known to have run a function
        self.counts: Counter[tuple[Span, int]] = Counter()  # how often each stage ended with each status
        self._unread = b""

    @property
    def exits(self) -> list[Exit]:
        """In order, each once. An attempt that failed before another succeeded is not among them."""
        return [*self._exits.values(), *(exit_ for _, exit_ in self._retrying.values())]

    def feed(self, chunk: bytes) -> None:
        *lines, self._unread = (self._unread + chunk).split(b"\n")
        for line in lines:
            if re.fullmatch(rb"[a-z]+(?: \d{1,9}){2,}", line):
                kind, *numbers = line.decode().split()
                number, status, *calls = map(int, numbers)
                if kind == "finished":
                    self.final_status = status
                elif max([number, *calls]) < len(self._probes):
                    self._take(kind, number, status, calls)

    def _take(self, kind: str, number: int, status: int, calls: list[int]) -> None:
        stage, role, is_redirected = self._probes[number]
        self._entered.update(call for call in calls if call != number)
        callers = tuple(self._probes[call].stage for call in calls)
        if kind in ("passed", "opened"):
            self._announced[kind, number, status] += 1
        elif role == "jump":
            self._take_attempts(stage)
        elif role == "loop":
            self._give_up(stage, status, callers)
        else:
            is_handed_on = self._was_announced("passed", number, status)
            if is_redirected and not self._was_announced("opened", number, 0):
                role = "redirection"
            elif role == "command" and is_handed_on:
                role = "glob"
            elif is_handed_on or number in self._entered:
                status = 0
            if stage.program not in self.script.functions:  # `"$@"` may be a function now and a program next time
                self._entered.discard(number)
            if status:
                self._record(Exit(stage, status, callers, role, self._has_reader_left((*callers, stage))))
            if kind == "ended" and self._probes[number].role == "shell":
                self._endings[stage.span] += 1

    def _was_announced(self, kind: str, number: int, status: int) -> bool:
        if not self._announced[kind, number, status]:
            return False
        self._announced[kind, number, status] -= 1
        return True

    def _has_reader_left(self, chain: tuple[Stage, ...]) -> bool:
        for writer in self.script.writers_around(chain):
            reader = next(one for one in self.script.pipeline_of(writer) if one.span > writer.span)
            if self._endings[reader.span] > self._endings[writer.span]:
                return True
        return False

    def _record(self, exit_: Exit) -> None:
        if exit_.role == "shell" and self._repeats_its_last_command(exit_):
            return
        self.last = exit_
        self.counts[exit_.stage.span, exit_.status] += 1
        deciding = self.script.deciding_stage(exit_.chain)
        if deciding.flow.retry and not self.script.is_lost_in_pipe(deciding):
            self._retrying[exit_.key] = deciding.flow.retry, exit_
        else:
            self._exits.setdefault(exit_.key, exit_)

    def _repeats_its_last_command(self, shell: Exit) -> bool:
        """Whether `set -e` ended a subshell where it would have ended anyway."""
        if self.last is None or self.last.status != shell.status or not self.script.sets(ERREXIT):
            return False
        return self.script.ends_with(shell.stage.extent, self.last.stage)

    def _take_attempts(self, around: Stage) -> list[Exit]:
        """Forget the failed attempts whose `break` is this stage, or stands in it."""
        keys = [key for key, (jump, _) in self._retrying.items() if around.span.start <= jump.start < around.span.end]
        return [self._retrying.pop(key)[1] for key in keys]

    def _give_up(self, loop: Stage, status: int, callers: tuple[Stage, ...]) -> None:
        """No attempt succeeded. That is tested if the loop's status is, or if a `return 1` follows to report it."""
        block = next(block for block in self.script.sequences if loop.statement in block)
        later = [self.script.text[start:end] for start, end in block if start >= loop.span.end]
        is_reported = any(re.fullmatch(r"(?:return|exit) [1-9]\d*", statement) for statement in later)
        for attempt in self._take_attempts(loop):
            if status == attempt.status:
                attempt = attempt._replace(stage=attempt.stage._replace(flow=loop.flow), callers=callers)
            if not is_reported:
                self._exits.setdefault(attempt.key, attempt)
