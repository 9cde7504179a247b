"""Did a query fail? A status other than 0 says so, unless it is an answer, a cut pipe, or tested by the script."""

from collections import Counter
from typing import NamedTuple

from payloadlint.queries.watch.notes import Exit, Notes
from payloadlint.queries.watch.probes import DIES_OF_SIGPIPE, kills_processes
from payloadlint.shell.calls import Call, calls_in, wrapped_calls
from payloadlint.shell.meaning import answers, has_option, is_search, programs
from payloadlint.shell.optouts import discards_errors, discards_output, opt_outs, shared_statuses
from payloadlint.shell.syntax import Stage
from payloadlint.text.cleaning import excerpt
from payloadlint.text.source import Span

_SIGPIPE = 141
# How a program that outlives SIGPIPE gives up: most with 1, then curl, Rust, Python and xargs.
_CANNOT_WRITE = (1, 23, 101, 120, 125)
_KILLED = (129, 130, 137, 143)  # by HUP, INT, KILL and TERM
_XARGS_SAW_A_STATUS = 123
_TIMED_OUT = 124


class QueryVerdict(NamedTuple):
    """Whether a query failed, and what there is to say about it."""

    failed: bool
    status: int  # of the failure; or else one that the prompt should show, or 0
    culprit: str = ""  # the command that failed, if it is known
    remark: str = ""


class HandledError(NamedTuple):
    """A status that the script tested, and that was no plain "no"."""

    status: int
    culprit: str
    program: str
    pipelines: str  # the text of its pipeline, and of those that called the function that it ran in
    fallback: str  # what follows that pipeline in its statement, such as `|| echo FAILED`
    is_probe: bool  # the author wants neither its messages nor its output, only whether it works


class Judge:
    """Applies the rules of docs/queries.md to the statuses that one run of a query reported."""

    def __init__(self, notes: Notes, ok: frozenset[int], has_stdout: bool, has_stderr: bool) -> None:
        self.notes = notes
        self.script = notes.script
        self.ok = ok
        self.has_stdout = has_stdout
        self.has_stderr = has_stderr
        self._opt_outs = opt_outs(self.script) if notes.exits else []

    def verdict(self, status: int | None) -> QueryVerdict:
        """`status` is the script's own; None if it was stopped."""
        untested = [one for one in self._without_waits() if not (self._is_cut_off(one) or self._is_tested(one))]
        failures = [one for one in untested if one.status not in self.ok and not self._is_answer(one)]
        for one in failures:
            if not self._is_expected(one):
                return QueryVerdict(True, one.status, _culprit(one))
        if status is not None and (failure := self._final_failure(status)):
            return failure
        if failures:
            return QueryVerdict(False, failures[0].status, _culprit(failures[0]))
        allowed = [one.status for one in untested if one.status in self.ok]
        if status and (status in self.ok or self._ends_on_a_test()):
            allowed.append(status)
        return QueryVerdict(False, allowed[-1] if allowed else 0)

    def handled_errors(self) -> list[HandledError]:
        """Return the errors that the script went on after.

        Any program may say "no" with a silent status 1, and an author who opts out has said that nothing is missed.
        """
        errors = []
        for one in self._without_waits():
            if one.status in self.ok or self._is_cut_off(one) or self._is_answer(one) or self._is_opted_out(one):
                continue
            call = _innermost_call(one.stage)
            is_a_search = call is not None and is_search(call)
            is_silenced = any(map(discards_errors, one.chain)) or bool(call and is_a_search and has_option(call, "-s"))
            is_missing_file = is_silenced and one.stage.program in programs("file-readers") and not is_a_search
            is_probe = is_silenced and (is_a_search or any(map(discards_output, one.chain)))
            may_have_complained = self.has_stderr or (is_silenced and not is_probe)
            if (one.status > 1 or may_have_complained) and not is_missing_file:
                pipelines = " ".join(self.script.text[slice(*stage.pipeline)] for stage in one.chain)
                rest = self.script.text[one.stage.pipeline.end : one.stage.statement.end]
                errors.append(HandledError(one.status, _culprit(one), one.stage.program, pipelines, rest, is_probe))
        return errors

    def _final_failure(self, status: int) -> QueryVerdict | None:
        """The status of a script that ran to its end only repeats one that has been judged."""
        has_jobs = any(stage.flow.detached for stage in self.script.stages)
        waits = any(stage.program == "wait" for stage in self.script.stages)
        if has_jobs and not (self.has_stdout or waits or kills_processes(self.script)):
            return QueryVerdict(True, status, remark="it printed nothing and did not `wait` for its background job")
        if status in self.ok or (status and status == self.notes.final_status):
            return None
        last = self.notes.last
        if self.notes.final_status is not None or last is None or last.status != status:
            return QueryVerdict(True, status)
        if self._ends_script(last.stage):
            return None
        if self._is_answer(last):
            return QueryVerdict(True, status, last.stage.text, f"`{excerpt(last.stage.text)}` said no")
        return QueryVerdict(True, status)

    def _ends_script(self, stage: Stage) -> bool:
        return self.script.ends_with(Span(0, len(self.script.text)), stage) and stage.flow.function is None

    def _ends_on_a_test(self) -> bool:
        """Whether the script's status is all that the query has to say."""
        last = self.notes.last
        if last is None or last.stage.piped or last.role != "command" or not self._ends_script(last.stage):
            return False
        call = _innermost_call(last.stage)
        is_listing = call and (call.program in ("find", "xargs") or is_search(call))
        return self._is_answer(last) and not (call and is_listing and not has_option(call, "-q", "--quiet"))

    def _without_waits(self) -> list[Exit]:
        """`wait JOB` repeats the status of a job, so a test of the one is a test of the other."""
        exits = self.notes.exits
        jobs = [one for one in exits if any(stage.flow.detached for stage in one.chain)]
        waits = [one for one in exits if one.stage.program == "wait" and one.status in {job.status for job in jobs}]
        unclaimed: Counter[int] = Counter()
        for one in jobs:
            if not (self._is_tested(one) or self._is_answer(one)):
                unclaimed[one.status] += self.notes.counts[one.stage.span, one.status]
        for one in filter(self._is_tested, waits):
            unclaimed[one.status] -= self.notes.counts[one.stage.span, one.status]
        return [one for one in exits if one not in waits and (one not in jobs or unclaimed[one.status] > 0)]

    def _is_tested(self, exit_: Exit) -> bool:
        """Whether the script tests this status, or has opted out, here or around a call of the function."""
        stage = self.script.deciding_stage(exit_.chain)
        is_tested = (stage.flow.tested or stage.flow.rescued) and not self.script.is_lost_in_pipe(stage)
        return is_tested or self._is_opted_out(exit_)

    def _is_opted_out(self, exit_: Exit) -> bool:
        for opt_out in self._opt_outs:
            start, end = opt_out.covers
            covered = exit_.chain if opt_out.last_stages else self.script.writers_around(exit_.chain)
            if any(start <= stage.span.start < end for stage in covered):
                return True
        return False

    def _is_expected(self, exit_: Exit) -> bool:
        """`[ "$(probe 2>/dev/null)" = up ]` is written for a probe that may fail, so its status is shown instead."""
        flows = [stage.flow for stage in exit_.chain]
        if not any(map(discards_errors, exit_.chain)):
            return False
        if exit_.stage.program in programs("file-readers"):  # as in `cat notes 2>/dev/null | head || echo none`
            return flows[-1].compared or flows[-1].tested or flows[-1].rescued
        return any(flow.compared for flow in flows) and not any(flow.behind_pipe for flow in flows)

    def _is_answer(self, exit_: Exit) -> bool:
        """Whether a status is a plain "no", or the end that the script itself has put to a command."""
        stage, status, calls = exit_.stage, exit_.status, wrapped_calls(exit_.stage)
        if self._is_killed_job(exit_):
            return True
        if exit_.role not in ("command", "relayed"):
            return exit_.role == "glob"
        if not calls:
            return status == 1 and stage.text.startswith(("[", "(("))
        if calls[-1].program in ("return", "false"):
            return status == 1 and bool(exit_.callers) and exit_.callers[-1].flow.before_and
        if status == _TIMED_OUT and any(call.program == "timeout" for call in calls):
            return has_option(calls[-1], "-f", "-F", "--follow", "--watch") and calls[-1].program != "curl"
        # Where one status stands for "no" and for a failure, only the failure comes with a message.
        if status in shared_statuses(stage):
            return not self.has_stderr or self._is_only_relayed(exit_)
        if exit_.role == "relayed" and status == 1 and any(map(answers, calls_in(stage.text))):
            return not self.has_stderr or any(map(answers, calls))
        return any(status in (answers(call) or ()) for call in calls)

    def _is_killed_job(self, exit_: Exit) -> bool:
        is_job = exit_.stage.program == "wait" or any(stage.flow.detached for stage in exit_.chain)
        if not is_job or not kills_processes(self.script):
            return False
        # A subshell that is killed reports the last status that it saw.
        earlier = (one for one in self.notes.exits if one.role != "shell" and any(map(exit_.stage.contains, one.chain)))
        return exit_.status in _KILLED or (exit_.role == "shell" and any(one.status == exit_.status for one in earlier))

    def _is_only_relayed(self, exit_: Exit) -> bool:
        """Whether it is xargs that repeats what its command has reported by itself."""
        relayed = any(one.role == "relayed" and one.stage.span == exit_.stage.span for one in self.notes.exits)
        return relayed and exit_.status == _XARGS_SAW_A_STATUS

    def _is_cut_off(self, exit_: Exit) -> bool:
        """Whether a writer ended because its reader had read enough."""
        if not any(stage.flow.feeds for stage in exit_.chain):
            return False
        call = _innermost_call(exit_.stage)
        if exit_.status == _SIGPIPE:
            return True
        if call is None or not exit_.reader_left or exit_.status not in _CANNOT_WRITE:
            return False
        return exit_.stage.program not in DIES_OF_SIGPIPE or (call.program == "find" and call.has("+"))


def _culprit(exit_: Exit) -> str:
    """An alias or an MCP tool is a function that hands on its arguments, and the author knows it by its call."""
    return exit_.callers[-1].text if exit_.callers and exit_.stage.text.endswith('"$@"') else exit_.stage.text


def _innermost_call(stage: Stage) -> Call | None:
    return next(reversed(wrapped_calls(stage)), None)
