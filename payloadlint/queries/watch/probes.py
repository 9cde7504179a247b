"""Putting probes into a script: calls of watch.bash that report a status and leave it as it was.

`cat log | wc -l` has each stage probed in its own subshell, much like `(cat log || note 0) | (wc -l || note 1)`. Text
is only ever inserted, and no line moves. notes.py reads what the probes report.
"""

import re
import shlex
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from payloadlint.shell.calls import Call, wrapped_calls
from payloadlint.shell.meaning import answers
from payloadlint.shell.syntax import ERREXIT, LOOPS, Script, Stage, Word
from payloadlint.text.cleaning import excerpt
from payloadlint.text.source import Span
from payloadlint.text.splice import insertion, spliced

_SCRIPT_PATH = "/dev/fd/86"
# These end at once and in silence when their reader has left. Others may catch that and exit with an error.
DIES_OF_SIGPIPE = frozenset(
    {"awk", "cat", "cut", "echo", "find", "git", "grep", "head", "jq", "ls", "printf", "sed", "sort", "tail", "tr"}
)
_RELAY = str(Path(__file__).with_name("relay.bash"))
_NOT_COMMANDS = ("function_definition", "ERROR", "variable_assignment", "variable_assignments")
_BATCH = ["{}", "+"]
_JUMPS = ("break", "continue", "exit", "return")


class Probe(NamedTuple):
    """A place in a script that reports a status."""

    stage: Stage
    # `command`; `relayed` for what find or xargs runs; `shell` for a subshell, or the script itself; `block` for a
    # block's redirections; `loop` for a loop that retries; `jump` for the `break` that ends the retries.
    role: str
    is_redirected: bool = False  # it reports whether its redirections could be opened


class ProbedScript:
    """A script with its probes written in. A probe's number is its index in `probes`."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.probes: list[Probe] = []
        self._wraps: list[tuple[Span, str, str]] = []
        self._programs = {stage.program for stage in script.stages}
        self._traps_errors = any(_traps(stage, "ERR") for stage in script.stages)
        self._exits_on_errors = script.sets(ERREXIT)
        self._last_argument = ' "$_"' if re.search(r"\$\{?_\b", script.text) else ""
        # A function that is printed is about to run somewhere else, where there is no watch.bash.
        prints_functions = re.search(r"\b(?:declare|typeset) -p?f\b", script.text)
        for stage in sorted((*script.stages, *script.subshells), key=lambda stage: stage.span.start):
            if not (prints_functions and stage.flow.function):
                self._probe(stage)

    def bash_input(self, arguments: Sequence[str], notes: int) -> str:
        """What bash reads on stdin to run the script, so that `ps` shows none of it. `notes` is a descriptor."""
        # As one block, the script is ended by an error that would otherwise only skip a line, such as `$((1 / 0))`.
        block = f"{{ :; {self.text()}\n\n{self._note('finished', 0)} && :; builtin exit; }}"
        lines = [_functions(), f"set -- {shlex.join(arguments)}", f"__pl_script={shlex.quote(block)}"]
        if notes != 87:
            lines.append(f"exec 87>&{notes} {notes}>&-")
        if "shopt" in self._programs and "extglob" in self.script.text:
            lines.append("shopt -s extglob")  # a block is parsed before any of it runs
        if "export -f" in self.script.text:
            lines.append(shlex.join(["export", "-f", *re.findall(r"(?m)^(\w+)\(\)", _functions())]))
        return "\n".join([*lines, f'. {_SCRIPT_PATH} 86<<<"$__pl_script" </dev/null\n'])

    def text(self) -> str:
        """The script with its probes. Where several meet, the one around more text stands outside."""
        outer_first = sorted(self._wraps, key=lambda wrap: (wrap[0].start, -wrap[0].end))
        closings = [insertion(span.end, after) for span, _, after in reversed(outer_first)]
        return spliced(self.script.text, closings + [insertion(span.start, before) for span, before, _ in outer_first])

    def _add(self, stage: Stage, role: str, is_redirected: bool = False) -> int:
        self.probes.append(Probe(stage, role, is_redirected))
        return len(self.probes) - 1

    def _note(self, kind: str, number: int) -> str:
        return f"{{ __pl_note {kind} {number}{self._last_argument}; }} 2>/dev/null"

    def _then_note(self, kind: str, number: int) -> str:
        """A note that neither `set -e` nor an ERR trap takes for one more failure."""
        return f"{{ __pl_note {kind} {number}{self._last_argument} && :{self._last_argument}; }} 2>/dev/null"

    def _prefix(self, word: Word, text: str) -> None:
        self._wraps.append((Span(word.start, word.start), text, ""))

    def _probe(self, stage: Stage) -> None:
        if stage in self.script.subshells:
            self._probe_subshell(stage)
            return
        if stage.program == "jobs":  # which sees none from a subshell
            return
        is_last = stage.joiner is not None and stage.joiner.text in ("|", "|&") and not stage.piped
        is_forked = stage.piped or stage.background or (is_last and "lastpipe" not in self.script.text)
        if is_last and is_forked and not stage.compound and (self._traps_errors or self._exits_on_errors):
            self._fail_as_one_command(stage)
        if is_forked:
            self._guard(stage, stage.extent, "( ", "; ", " )")
        if stage.compound:
            self._probe_block(stage)
        elif stage.program in _JUMPS:
            self._probe_jump(stage)
        elif stage.node_type not in _NOT_COMMANDS:
            self._probe_command(stage, is_forked)

    def _fail_as_one_command(self, last: Stage) -> None:
        """Where a subshell ends a pipeline, bash 3.2 skips `set -e` and the ERR trap, and bash 5 fires that twice."""
        stages = self.script.pipeline_of(last)
        has_code = any(stage.compound or stage.program in self.script.functions for stage in stages)
        if not (last.background or "PIPESTATUS" in self.script.text or (has_code and self._exits_on_errors)):
            self._wraps.append((Span(stages[0].extent.start, last.extent.end), "{ ", " || __pl_repeat; }"))

    def _probe_subshell(self, stage: Stage) -> None:
        """Guard a `$(…)`, `<(…)`, `(…)` or `a && b &`."""
        body = self.script.text[stage.extent.start : stage.extent.end]
        if stage.background:
            self._guard(stage, stage.extent, "( ", "; ", " )")
        elif re.fullmatch(r"\s*<[^<(&>][^|;]*", body):  # `$(< file)`, which works only when it stands alone
            self._wraps.append((stage.extent, "cat ", f" || {self._note('status', self._add(stage, 'command'))}"))
        elif body.strip():
            is_closed = re.search(r"(?<!\\)[\n;&](?:[ \t]|\\\n)*\Z", body)
            self._guard(stage, stage.extent, " ", " " if is_closed else "; ", " ")

    def _guard(self, stage: Stage, span: Span, opening: str, separator: str, closing: str) -> None:
        """Have a subshell report whether it reached its end or died on the way, which is a failure of its own."""
        body = self.script.text[span.start : span.end]
        if "PIPESTATUS" in body and not re.search(r"\|[^|].*PIPESTATUS", body, re.DOTALL):
            return  # the guard would overwrite what it is about to read
        number = self._add(stage, "shell")
        guard = f"{{ __pl_guard {number} '{self._duty(stage)}'{self._last_argument} && :; }} 2>/dev/null; "
        # A further subshell keeps the guard's trap from what would defeat it: a builtin's SIGPIPE, `trap` or `exec`.
        is_program = stage.words and stage.program not in ("echo", "printf", *self.script.functions)
        is_at_risk = not is_program and (stage.flow.feeds or self._programs & {"trap", "exec"})
        inner = ("( ", " )") if is_at_risk or stage.program == "exec" else ("", "")
        passed = self._then_note("passed", number)
        self._wraps.append((span, opening + guard + inner[0], separator + passed + inner[1] + closing))

    def _duty(self, stage: Stage) -> str:
        """Return `reader` for a stage whose writers may exit with an error when it leaves early."""
        writers = [one for one in self.script.pipeline_of(stage) if one.span < stage.span]
        return "reader" if any(one.program not in DIES_OF_SIGPIPE for one in writers) else ""

    def _probe_block(self, stage: Stage) -> None:
        if _opens_files(stage):
            number = self._add(stage, "block")
            self._wraps.append((stage.extent, "{ ", f"; {self._then_note('ended', number)}; }}"))
            self._wraps.append((stage.span, "{ ", f"; {self._then_note('passed', number)}; }}"))
        if stage.node_type in LOOPS and any(one.flow.retry and stage.contains(one) for one in self.script.stages):
            self._wraps.append((stage.span, "{ ", f"; {self._then_note('status', self._add(stage, 'loop'))}; }}"))

    def _probe_jump(self, stage: Stage) -> None:
        """Nothing runs after a `break` or a `return`, so its note comes first."""
        if any(one.flow.retry and one.flow.retry.start == stage.span.start for one in self.script.stages):
            self._wraps.append((stage.extent, f"{{ {self._then_note('status', self._add(stage, 'jump'))}; ", "; }"))
        if stage.program == "return" and len(stage.words) > 1:
            self._wraps.append((stage.extent, "{ ", ' && :; return "$?"; }'))
            self._prefix(stage.words[0], f"__pl_returning {self._add(stage, 'command')} ")

    def _probe_command(self, stage: Stage, is_forked: bool) -> None:
        calls = wrapped_calls(stage)
        may_be_function = stage.program in self.script.functions or "$" in stage.program
        asks = any(answers(call) for call in calls)
        number = self._add(stage, "command", (asks or may_be_function) and _opens_files(stage))
        if may_be_function:
            self._prefix(stage.words[0], f'__pl_calls="${{__pl_calls-}} {number}" ')
        if self.probes[number].is_redirected:
            self._prefix(stage.words[0], f"__pl_redirected {number} ")
        if stage.program == "ls" and not may_be_function:
            self._prefix(stage.words[0], f"__pl_list {number} ")
        self._relay(stage, calls)
        # `||` turns `set -e` and the ERR trap off for any shell code on its left.
        runs_code = may_be_function or not self._programs.isdisjoint((".", "source", "eval"))
        is_trapped = self._traps_errors and not is_forked
        has_subshell = any(stage.contains(one) for one in self.script.subshells) and not is_forked
        if stage.background and stage.words and not runs_code and kills_processes(self.script):
            self._wraps.append((stage.extent, "{ <&0 ", f" & __pl_await || {self._then_note('status', number)}; }}"))
        elif runs_code or is_trapped or has_subshell or stage.negated or self.probes[number].is_redirected:
            self._wraps.append((stage.extent, "{ ", f"; {self._then_note('status', number)}; }}"))
        else:
            note = self._then_note if is_forked else self._note
            self._wraps.append((stage.extent, "{ ", f" || {note('status', number)}; }}"))

    def _relay(self, stage: Stage, calls: list[Call]) -> None:
        """Have find and xargs run their commands through relay.bash. sudo would close its descriptor."""
        for call, inner in zip(calls, [*calls[1:], None], strict=False):
            if call.program in ("sudo", "doas"):
                return
            commands = _executed_by_find(call) if call.program == "find" else []
            marks = [word.text for word in call.values("-I", "-J")]
            if call.program == "xargs" and inner and answers(calls[-1]):
                commands = [] if any(mark in _RELAY for mark in marks) else [stage._replace(words=inner.words)]
            for command in commands:
                text = self.script.text[command.words[0].start : command.words[-1].end]
                number = self._add(command._replace(text=text, redirects=()), "relayed")
                self._prefix(command.words[0], f'"$BASH" {shlex.quote(_RELAY)} {number} ')


def why_unwatchable(script: Script) -> str | None:
    """What to tell the author of a script that cannot be probed without the risk of changing what it does."""
    if script.error:
        place = excerpt(script.text[script.error.start : script.error.end], 60)
        advice = "if it is valid bash, write it another way, or move it into a script and call that"
        return f"syntax error, or syntax that payloadlint cannot follow, at `{place}`; {advice}"
    traces_functions = script.sets(r"-\w*T|-\w*o functrace")
    if any(_traps(stage, "DEBUG") or (traces_functions and _traps(stage, "RETURN")) for stage in script.stages):
        return "a query cannot use a DEBUG trap, or a RETURN trap with `set -T`; move it into a script and call that"
    return None


def kills_processes(script: Script) -> bool:
    """Whether a script may end its own background jobs, perhaps from the code of a trap."""
    return re.search(r"\bp?kill\b", script.text) is not None


def without_probes(stderr: str) -> str:
    """Bash's own messages, as they would be for the script as it was written."""
    return re.sub(r"(?m)^.*__pl_.*\n?", "", stderr).replace(f"{_SCRIPT_PATH}: ", "bash: ")


def _traps(stage: Stage, condition: str) -> bool:
    return stage.program == "trap" and any(word.text.upper() == condition for word in stage.words[2:])


def _executed_by_find(call: Call) -> list[Stage]:
    """Each `-exec … \\;` or `-exec … +` as a stage. After `\\;` only find's own `!` or `-o` tests its status."""
    found = []
    texts = [word.text for word in call.words]
    for start, text in enumerate(texts[:-2], 1):
        if text not in ("-exec", "-execdir"):
            continue
        ends = (end for end in range(start + 1, len(texts)) if texts[end] == ";" or texts[end - 1 : end + 1] == _BATCH)
        if (end := next(ends, None)) is None:
            break
        flow = call.stage.flow
        if texts[end] == ";":
            tested = texts[start - 2] in ("!", "-not") or not {"-o", "-or"}.isdisjoint(texts[end:])
            flow = flow.overwritten()._replace(tested=tested, behind_pipe=False)
        found.append(call.stage._replace(words=call.words[start:end], flow=flow))
    return found


def _opens_files(stage: Stage) -> bool:
    return any(re.match(r"(?:\d*|&)(?:>>|>\||[<>])(?![<>(&]| *(?:/dev/null|[<>]\())", one) for one in stage.redirects)


@cache
def _functions() -> str:
    return Path(__file__).with_name("watch.bash").read_text("utf-8")
