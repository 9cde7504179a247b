"""Which command of a running script ended with which status, from the notes that watch.bash writes.

A note holds the statuses of the last pipeline and the command that comes next. So each shell process is followed from
command to command, and the statuses go to the pipeline that it was running. Nothing is judged here.
"""

import re
import shlex
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from payloadlint.queries.watch.locating import Locator, contains
from payloadlint.shell.optouts import has_pipefail
from payloadlint.shell.syntax import Script, Stage
from payloadlint.text.source import Span

SCRIPT_PATH = "/dev/fd/86"
_TOP = 2  # the script's own depth: one for being sourced, one for the function that writes the note
_REMEMBERED = 64  # a subshell's first note may come this many commands after its parent moved on


def watched(script: str, arguments: Sequence[str], notes: int) -> str:
    """What bash reads on stdin to run `script` and report to the descriptor `notes`. So `ps` shows none of it."""
    return (
        f"{'' if notes == 87 else f'exec 87>&{notes} {notes}>&-'}\n"
        f"set -- {shlex.join(arguments)}\n"
        f"__pl_script={shlex.quote(script)}\n"
        f"{_watcher()}"
        """builtin trap '{ __pl_note $? "$_"; } 2>/dev/null' DEBUG; """
        f'. {SCRIPT_PATH} 86<<<"$__pl_script" </dev/null\n'
    )


@cache
def _watcher() -> str:
    return Path(__file__).with_name("watch.bash").read_text("utf-8")


class Exit(NamedTuple):
    """A command ended with a status other than 0."""

    stage: Stage
    status: int
    callers: tuple[Stage, ...]  # the calls of the functions that it ran in


class _Note(NamedTuple):
    status: int  # `$?`
    depth: int  # of functions and sourced files
    number: int  # counts the notes of a process, on from its parent's
    parent: int  # the process that wrote the note before; in a new subshell it is not `pid`
    pid: int
    statuses: list[int]
    command: str


class _Place(NamedTuple):
    """What a shell was doing after one of its notes."""

    pid: int
    stages: Sequence[Stage] = ()  # what it is running: one of these, if several are spelt alike
    since: int = 0  # when that began, counted in notes
    offset: int = -1  # how far it has come in the script
    status: int = 0
    depth: int = _TOP
    caller: "_Place | None" = None
    piping: bool = False  # it has started more than one stage

    @property
    def program(self) -> str:
        return self.stages[0].words[0].text if self.stages and self.stages[0].words else ""

    @property
    def function(self) -> str | None:
        return self.caller.program if self.caller else None

    @property
    def callers(self) -> tuple[Stage, ...]:
        return (*self.caller.callers, *self.caller.stages[:1]) if self.caller else ()


class Trace:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.last: Exit | None = None
        self.reached_end = False  # no `exit`, `set -e` or fatal error ended the script
        self.complete = True  # no shell has stopped writing notes
        self._locator = Locator(script)
        self._exits: dict[tuple[object, ...], Exit] = {}
        self._places: dict[tuple[int, int], _Place] = {}  # by the process and number of a note
        self._latest: dict[int, _Place] = {}  # by process
        self._origins: dict[tuple[int, int], tuple[int, int]] = {}  # of subshells that have run nothing we know yet
        self._accounted: dict[int, int] = {}  # when each status was last traced to a command
        self._jobs: dict[int, _Place] = {}  # by process: what its parent had last noted when it started
        self._shells: set[int] = set()  # the processes that write notes
        self._collected: set[Span] = set()  # the jobs whose status is known
        self._time = 0
        self._unread = b""

    @property
    def exits(self) -> list[Exit]:
        """In order, each once."""
        return list(self._exits.values())

    @property
    def unseen(self) -> list[Exit]:
        """Commands with no status: jobs, and earlier stages in the last pipeline of a piped `for` or `if`."""
        open_ = [place for place in self._latest.values() if place.piping and place.stages]
        pipelines = [(place, self.script.pipeline_of(place.stages[0])) for place in open_]
        unseen = [Exit(stage, 1, place.callers) for place, pipeline in pipelines for stage in pipeline[:-1]]
        # `wait JOB` has that job's status as its own.
        waits = any(len(stage.words) == 2 and stage.words[0].text == "wait" for stage in self.script.stages)
        for stage in self.script.stages:
            uncollected = stage.background and stage.span not in self._collected
            if uncollected and (stage.piped or (self._is_one_command(stage) and not waits)):
                unseen.append(Exit(stage, 1, ()))
        return unseen

    def accounts_for(self, status: int) -> bool:
        return status in self._accounted

    def feed(self, chunk: bytes) -> None:
        *lines, self._unread = (self._unread + chunk).split(b"\n")
        for line in lines:
            numbers, _, command = line.decode(errors="replace").partition(" : ")
            if re.fullmatch(r"\d{1,9}(?: \d{1,9}){5,}", numbers):
                status, depth, number, parent, pid, *statuses = map(int, numbers.split())
                self._follow(_Note(status, depth, number, parent, pid, statuses, command))
            elif numbers == "end":
                self.reached_end = True
            elif numbers == "blind":
                self.complete = False
            elif started := re.fullmatch(r"started (\d{1,9}) (\d{1,9})", numbers):
                self._start_job(int(started[1]), int(started[2]))
            elif ended := re.fullmatch(r"ended (\d{1,9}) (\d{1,9})", numbers):
                self._end_job(int(ended[1]), int(ended[2]))

    def _start_job(self, pid: int, parent: int) -> None:
        place = self._latest.get(parent)
        if place and place.stages and place.stages[0].background and not place.stages[0].piped:
            self._jobs[pid] = place

    def _end_job(self, pid: int, status: int) -> None:
        started = self._jobs.pop(pid, None)
        place = self._last_in_job(pid) if pid in self._shells else started
        if place is None or (place.piping and has_pipefail(self.script)):
            return
        stage = place.stages[0]
        self._collected.add(stage.span)
        claimed = any(one.status == status and one.stage.text.startswith("wait ") for one in self.exits)
        if status and self._is_one_command(stage) and not (claimed or stage.flow.tested):
            self._record(Exit(stage, status, place.callers))

    def _last_in_job(self, pid: int) -> _Place | None:
        """A job that is a shell may end with no last note. Its status is then that of the command it was running."""
        place = self._latest.get(pid)
        # If there is a last note, it may repeat a command of the parent's.
        if place is None or not place.stages or place.stages[0].background:
            return None
        chain = (*place.callers, place.stages[0])
        # `jobs` lists a pipeline by its first process, but its status is that of the last.
        writers = [stage.span for stage in self.script.stages if stage.background and stage.piped]
        piped = any(contains(writer, stage) for writer in writers for stage in chain)
        return place if any(stage.flow.detached for stage in chain) and not piped else None

    def _follow(self, note: _Note) -> None:
        self._time += 1
        self._shells.add(note.pid)
        origin = self._origins.get((note.parent, note.number - 1), (note.parent, note.number - 1))
        place = self._places.get(origin)
        following = _Place(note.pid) if note.number == 0 else place and self._next(origin, place, note)
        if following:
            self._places[note.pid, note.number] = self._latest[note.pid] = following
            self._places.pop((note.pid, note.number - _REMEMBERED), None)

    def _next(self, origin: tuple[int, int], place: _Place, note: _Note) -> _Place | None:
        if place.program == "exit" and place.pid == note.pid:
            self._leave(place, note)
            return None
        if note.depth > place.depth:
            return _Place(note.pid, (), self._time, -1, note.status, note.depth, caller=place)
        while place.caller and note.depth < place.depth:
            place = self._return(place, note)
        if note.depth < _TOP:
            self._settle(place, note)
            self._latest.pop(note.pid, None)
        elif place.pid == note.pid:
            return self._step(place, note)
        elif stages := self._locate(place, note, place.offset):
            return self._fork(origin, place, stages, note)
        else:
            self._origins[note.pid, note.number] = origin
        return None

    def _locate(self, place: _Place, note: _Note, after: int) -> list[Stage]:
        if re.match(r"(?:for|case|select) ", note.command):
            return []
        return self._locator.stages(note.command, place.function, after, exact=place.program == "eval")

    def _running(self, place: _Place, stages: Sequence[Stage], note: _Note) -> _Place:
        offset = stages[0].span.start if stages else place.offset
        return _Place(note.pid, stages, self._time, offset, note.status, place.depth, place.caller)

    def _step(self, place: _Place, note: _Note) -> _Place:
        """The same process goes on: to the next stage of its pipeline, or to another command."""
        stages = self._locate(place, note, place.stages[0].span.end - 1 if place.stages else place.offset)
        if place.program == "return" or (place.program == "eval" and not stages):
            return place
        if piped_to := [stage for stage in stages if any(_pipes_to(earlier, stage) for earlier in place.stages)]:
            return self._running(place, piped_to, note)._replace(since=place.since, piping=True)
        self._settle(place, note)
        return self._running(place, stages, note)

    def _fork(self, origin: tuple[int, int], place: _Place, stages: list[Stage], note: _Note) -> _Place:
        """A new subshell is part of what its parent is running, or else the parent went on to it without a note."""
        inside = [stage for stage in stages if any(contains(outer.pipeline, stage) for outer in place.stages)]
        if not inside:
            self._settle(place, note)
            substituted = any(stage.flow.substituted for stage in place.stages)
            block = self._locator.subshell_around(stages[0], place.offset, substituted)
            self._places[origin] = self._running(place, [block] if block else [], note)._replace(pid=place.pid)
            if (place.pid, origin[1] + 1) not in self._places:
                self._latest[place.pid] = self._places[origin]
        return self._running(place, inside or stages, note)

    def _return(self, place: _Place, note: _Note) -> _Place:
        assert place.caller
        if place.program == "return":
            self._leave(place, note)
        if place.caller.pid == place.pid:
            self._settle(place.caller, note)
        return place.caller._replace(pid=place.pid, stages=(), status=note.status, piping=False)

    def _leave(self, place: _Place, note: _Note) -> None:
        """`exit 3` and `return 3` show only in `$?`. With no number they pass on a status that has been traced."""
        if note.status and len(place.stages[0].words) > 1:
            self._record(Exit(place.stages[0], note.status, place.callers))

    def _settle(self, place: _Place, note: _Note) -> None:
        """Give the note's statuses to the pipeline that has ended."""
        if not note.status and not any(note.statuses):
            return
        pipelines = map(self.script.pipeline_of, place.stages)
        pipeline = next((stages for stages in pipelines if len(stages) == len(note.statuses)), [])
        if pipeline and pipeline[0].background:
            return
        ended = [
            self._exit_of(stage, status, place)
            for stage, status in zip(pipeline, note.statuses, strict=False)
            if status
        ]
        for exit_ in filter(None, ended):
            self._record(exit_)
        unexplained = note.status and note.status not in note.statuses and (pipeline or note.status != place.status)
        if pipeline and (pipeline[0].negated or is_test(pipeline[0])):
            self._accounted[note.status] = self._time
        # A block whose redirection fails runs no command, and sets `$?` alone.
        elif unexplained and (block := self._locator.redirected_block(place.offset, place.function)):
            self._record(Exit(block, note.status, place.callers))

    def _exit_of(self, stage: Stage, status: int, place: _Place) -> Exit | None:
        """None where a block, a function or an assignment only repeats the status of a command inside it."""
        if self._is_one_command(stage):
            return Exit(stage, status, place.callers)
        accounted = self._accounted.get(status, 0) > place.since
        # Bash ends a piped `for` or `if`, and `(command)`, with no last note. Their status is that command's.
        if stage.compound and not (accounted and stage.node_type in ("subshell", "compound_statement")):
            inside = [one for one in self._latest.values() if one.stages and contains(stage.span, one.stages[0])]
            inner = max((one for one in inside if one.stages[0] is not stage), key=lambda one: one.since, default=None)
            last = inner.stages[0] if inner and inner.since >= place.since else None
            if inner and last and self._is_one_command(last) and not last.flow.tested:
                return Exit(last, status, inner.callers)
        return None if accounted else Exit(stage, status, place.callers)

    def _is_one_command(self, stage: Stage) -> bool:
        if stage.words:
            return stage.words[0].text not in self.script.functions
        return is_test(stage) or stage.node_type == "test_command"

    def _record(self, exit_: Exit) -> None:
        self._accounted[exit_.status] = self._time
        spans = (stage.span for stage in (exit_.stage, *exit_.callers))
        self.last = self._exits.setdefault((exit_.status, *spans), exit_)


def is_test(stage: Stage) -> bool:
    return stage.text.startswith(("[[", "(("))


def _pipes_to(earlier: Stage, later: Stage) -> bool:
    return earlier.pipeline == later.pipeline and earlier.span < later.span
