"""Did a query fail? A status other than 0 says so, unless it is an answer, a cut pipe, or tested by the script."""

import re
from typing import NamedTuple

from payloadlint.queries.watch.locating import contains
from payloadlint.queries.watch.tracing import Exit, Trace, is_test
from payloadlint.shell.calls import Call, calls_in, wrapped_calls
from payloadlint.shell.meaning import answers, has_option, is_search, programs
from payloadlint.shell.optouts import has_pipefail, opt_outs
from payloadlint.shell.syntax import Stage

_SIGPIPE = 141
# How programs that outlive SIGPIPE report it. A bare "Broken pipe" is also what a lost connection says.
_BROKEN_PIPE = r"BrokenPipeError|EPIPE|\[Errno 32\]|os error 32|signal 13|(?:write error|output[\w ]*): Broken pipe"
TROUBLE = (
    r"(?i)error|fatal|fail|denied|not found|no such|cannot|could ?n[o']t|unable|unknown|invalid|refused"
    r"|unauthori[sz]ed|forbidden|timed out|\bHTTP\S* [45]\d\d\b"
)
_KILLED = (129, 130, 137, 143)  # by HUP, INT, KILL and TERM
_PYTHON_CANNOT_FLUSH = 120
_CURL_CANNOT_WRITE = 23
_XARGS_SAW_A_SIGNAL = 125


class Verdict(NamedTuple):
    failed: bool
    status: int  # of the failure; or else one that the prompt should show, or 0
    culprit: str = ""  # the command that failed, if it is known
    remark: str = ""


class Judge:
    def __init__(self, trace: Trace, ok: frozenset[int], stdout: str, stderr: str) -> None:
        self.trace = trace
        self.script = trace.script
        self.ok = ok
        self.stdout = stdout
        self.stderr = stderr
        self._opt_outs = opt_outs(self.script) if trace.exits or stderr else []

    def verdict(self, status: int | None) -> Verdict:
        """`status` is the script's own; None if it was stopped."""
        unheeded = [one for one in self.trace.exits if not (self._is_cut_off(one) or self._is_handled(one))]
        for one in unheeded:
            if one.status not in self.ok and not self._is_answer(one) and not self._is_quietly_compared(one):
                return Verdict(True, one.status, _culprit(one))
        if self._errs_unseen():
            return Verdict(True, status or 0, remark="it reported an error where bash shows no status")
        if status is not None and status not in self.ok and (failure := self._final_failure(status)):
            return failure
        allowed = [one.status for one in unheeded if one.status in self.ok]
        if status and (status in self.ok or self._ends_on_a_test()):
            allowed.append(status)
        unseen = [one for one in unheeded if one.status not in self.ok and not self._is_answer(one)]
        remark = "".join(f"`{one.stage.text[:200]}` exited with status {one.status}\n" for one in unseen[:3])
        return Verdict(False, allowed[-1] if allowed else 0, remark=remark if self.stdout else "")

    def _final_failure(self, status: int) -> Verdict | None:
        """The script's status is no failure if it only repeats one that was forgiven, and the script ran to its end."""
        last = self.trace.last
        if not self.trace.complete:
            gives_up = any(call.program in ("exit", "false") for call in calls_in(self.script.text))
            return Verdict(True, status) if status > 1 or gives_up else None
        if not status or not self.trace.accounts_for(status):
            return Verdict(True, status)
        if self.trace.reached_end or (last and last.status == status and self._ends_script(last.stage)):
            return None
        if last and last.status == status and self._is_answer(last):
            return Verdict(True, status, last.stage.text, "the script stopped there, as `set -e` or `exit` makes it")
        return Verdict(True, status)

    def _errs_unseen(self) -> bool:
        """Where a status cannot be seen, an error on stderr that no other command explains stands in for it."""
        followed = self.trace.complete and not self.script.error
        handled = all(map(self._is_handled, self.trace.unseen)) if followed else bool(self._opt_outs)
        if handled:
            return False
        explained = any(one.status != _SIGPIPE and not self._is_answer(one) for one in self.trace.exits)
        return not explained and re.search(TROUBLE, self.stderr) is not None

    def _ends_script(self, stage: Stage) -> bool:
        return stage.pipeline.end >= self.script.sequences[-1][-1].end and _program(stage) != "exit"

    def _ends_on_a_test(self) -> bool:
        """Then its status is all that the query has to say."""
        last = self.trace.last
        if last is None or last.stage.piped or not self._ends_script(last.stage):
            return False
        call = _call(last.stage)
        return self._is_answer(last) and not (call and is_search(call) and not has_option(call, "-q", "--quiet"))

    def _is_handled(self, exit_: Exit) -> bool:
        """Whether the script tests this status, or has opted out, here or around a call of the function."""
        chain = (*exit_.callers, exit_.stage)
        for opt_out in self._opt_outs:
            piped = exit_.stage.piped or any(contains(opt_out.covers, one) for one in self._writers_around(chain))
            applies = opt_out.earlier_stages if piped else opt_out.last_stages
            if applies and any(contains(opt_out.covers, stage) for stage in chain):
                return True
        for stage in reversed(chain):
            if stage.flow.behind_pipe and not has_pipefail(self.script):
                return False
            if stage.flow.tested or stage.flow.rescued:
                return True
            if stage.flow.substituted and stage.flow.compared:
                break
        return False

    def _writers_around(self, chain: tuple[Stage, ...]) -> list[Stage]:
        """The piped ones among these stages and the blocks that they stand in."""
        writers = (outer for outer in self.script.stages if outer.piped)
        return [outer for outer in writers if any(contains(outer.span, stage) for stage in chain)]

    def _is_quietly_compared(self, exit_: Exit) -> bool:
        """In `if [ "$(probe 2>/dev/null)" = up ]`, the author has judged by the output, and expects it to fail."""
        chain = (*exit_.callers, exit_.stage)
        quiet = not self.stderr or any(map(_diverts_errors, chain))
        compared = any(stage.flow.compared for stage in chain)
        return quiet and compared and not any(stage.flow.behind_pipe for stage in chain)

    def _is_answer(self, exit_: Exit) -> bool:
        stage, status, call = exit_.stage, exit_.status, _call(exit_.stage)
        if is_test(stage) or (stage.node_type == "test_command" and status == 1):
            return True
        if call is None or self._cannot_read_input(stage):
            return False
        if stage.flow.detached and status in _KILLED:
            return any(one.program in ("kill", "pkill") for one in calls_in(self.script.text))
        if call.program in ("return", "false"):
            return status == 1 and any(caller.flow.before_and for caller in exit_.callers[-1:])
        if call.program in programs("file-readers") and _diverts_errors(stage) and status in (1, 2):
            asked = stage.flow.tested or stage.flow.rescued or stage.flow.compared
            if asked or (call.program == "ls" and "*" in stage.text):
                return True
        wrappers = [outer.program for outer in wrapped_calls(stage)[:-1]]
        if "timeout" in wrappers and status == 124:
            return has_option(call, "-f", "-F", "--follow", "--watch") and call.program != "curl"
        # xargs and `find -exec … +` give one status for "no" and for a failure, but a failure is also reported.
        if "xargs" in wrappers:
            return status == 123 and answers(call) is not None and not self._complained("xargs", call.program)
        if call.program == "find" and status == 1:
            searches = [inner.program for inner in calls_in(stage.text) if is_search(inner)]
            # Only `+` passes the search's status on. After `\;` the status is find's own.
            return call.has("+") and bool(searches) and not self._complained("find", *searches)
        asking = [one for one in wrapped_calls(stage) if status in (answers(one) or ())]
        return bool(asking) and not self._complained(*(set(wrappers) - {"command"}))

    def _cannot_read_input(self, stage: Stage) -> bool:
        """A failed `< file` has status 1 too, and only bash's own message tells it from "no"."""
        reads = any(re.match(r"\d*<[^<(&]", redirect) for redirect in stage.redirects)
        return reads and re.search(r": line \d+: .*: (?:No such|Permission)", self.stderr) is not None

    def _complained(self, *names: str) -> bool:
        signed = re.findall(r"(?m)^(?:/\S*/)?([\w.-]+): (?!.*(?:signal 13|Broken pipe|[bB]inary file))", self._said)
        return not set(names).isdisjoint(signed)

    @property
    def _said(self) -> str:
        return self.stderr + (f"\n{self.stdout}" if "2>&1" in self.script.text else "")

    def _is_cut_off(self, exit_: Exit) -> bool:
        """Whether a writer ended because its reader had read enough."""
        stage, call = exit_.stage, _call(exit_.stage)
        if not any(one.flow.feeds for one in (*exit_.callers, stage)):
            return False
        # A builtin's SIGPIPE ends its whole subshell, whose last note then repeats an older status.
        if exit_.status == _SIGPIPE or _program(stage) in ("echo", "printf"):
            return True
        if call is None or not self._a_reader_left(stage):
            return False
        if exit_.status == (_CURL_CANNOT_WRITE if call.program == "curl" else _PYTHON_CANNOT_FLUSH):
            return True
        if _diverts_errors(stage):
            if any(outer.program == "xargs" for outer in wrapped_calls(stage)):
                return exit_.status == _XARGS_SAW_A_SIGNAL
            return exit_.status == 1 and call.program.rstrip("0123456789.") in programs("pipe-catchers")
        return re.search(_BROKEN_PIPE, self.stderr) is not None and not self._complained(call.program)

    def _a_reader_left(self, writer: Stage) -> bool:
        """Whether a later stage stops reading early, and shows that it got what it wanted."""
        for stage in self.script.stages:
            call = _call(stage)
            if call is None or stage.span.start < writer.span.end or not contains(stage.pipeline, writer):
                continue
            if call.program == "head" and not (stage.flow.feeds or stage.flow.substituted or stage.writes):
                wanted = re.search(r"(?:-n? ?|--lines=)(\d+)", stage.text)
                lines = 1 if has_option(call, "-c") else int(wanted[1]) if wanted else 10
                return len(self.stdout.splitlines()) >= lines
            if is_search(call) and has_option(call, "-q", "--quiet"):
                return True
            if _stops_early(call):
                return bool(self.stdout)
        return False


def _culprit(exit_: Exit) -> str:
    """An alias or an MCP tool is a function that hands on its arguments, and the author knows it by its call."""
    return exit_.callers[-1].text if exit_.callers and exit_.stage.text.endswith('"$@"') else exit_.stage.text


def _stops_early(call: Call) -> bool:
    if is_search(call):
        return has_option(call, "-m", "-l", "--max-count")
    quits = call.program in ("sed", "awk") and re.search(r"\bexit\b|[\d/;{ ]q\b", " ".join(call.arguments))
    return bool(quits) or call.program in ("head", "read")


def _call(stage: Stage) -> Call | None:
    """What a stage runs, inside any wrappers."""
    return next(reversed(wrapped_calls(stage)), None)


def _program(stage: Stage) -> str:
    return stage.words[0].text if stage.words else ""


def _diverts_errors(stage: Stage) -> bool:
    return any(redirect.startswith(("2>", "&>")) for redirect in stage.redirects)
