"""Reads how a shell loop around an agent's call is paced and ended: its pause, its cap and its stop word."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from payloadlint.hosts.dataflow import Tracer, ancestors
from payloadlint.hosts.defaults import Defaults, branch_of, runs_whenever
from payloadlint.hosts.invocation import as_duration
from payloadlint.payload.model import Driver
from payloadlint.shell.calls import Call
from payloadlint.shell.meaning import programs
from payloadlint.shell.syntax import Stage, unquote
from payloadlint.text.times import parse_duration

_NUMBER = r""""?(?P<number>\d+|\$?\{?\w+)(?::?-(?P<fallback>\d+))?\}?"?(?! *[-+*/] *[\w$]+ *\))"""
_COMPARISON = rf"""(?P<counter>\w+)\}}?"? *(?P<test>-l[te]|-g[te]|-eq|[<>]=?|==) *{_NUMBER}"""
_STEP = r"\b{0}\+\+|\+\+{0}\b|\b{0} *\+= *1\b|\b{0}=\$\((?:\(|expr) *\$?{0} *\+ *1\b"
_MATCHED = r"""(?:==?|=~) *\*?("[^"]+"|'[^']+'|[\w<>/\\-]+)(?:\*| *\]\])"""
# A loop that ends on one of these words has not finished its work.
_GIVING_UP = r"(?i)block|fail|error|limit|stuck|abort|human|quota|credit"
_BOOKKEEPING = {"break", "continue", "return", "local", "let", "test", "[", "read", "mkdir", "rm", "mktemp", "wait"}
_REPORTS = r"(?:\w+_)?(?:log|warn|info|die|trap|banner|print)(?:_|$)"
_NOT_KNOWN = "DURATION"


class _Exit(NamedTuple):
    """A place where the loop ends without an error."""

    line: int
    test: Node


class ShellLoop:
    def __init__(self, tracer: Tracer, defaults: Defaults, loop: Node, calls: list[Stage]) -> None:
        """`calls` leads from the agent's own command, through the functions around it, to the command in the loop."""
        self._tracer = tracer
        self._defaults = defaults
        self._loop = loop
        self._calls = calls
        self._call = tracer.node(calls[-1].words[0])
        self._stages = [stage for stage in tracer.stages if stage.words and _holds(loop, stage)]

    def describe(self, driver: Driver, prompt: str, first_line: int) -> Driver:
        """Add the pause, the cap and the stop word to a driver, and a note of whatever else the loop does."""
        driver = self._with_pause(driver._replace(when="in a loop"))
        driver, unexplained = self._with_cap(driver, list(self._exits(first_line)))
        words = {each.line: word for each in unexplained if (word := self._stop_word(each.test, prompt))}
        if len(set(words.values())) == 1:
            word = next(iter(words.values()))
            # A script may look for part of the line that its prompt asks for.
            tagged = re.search(rf"<(\w+)>{re.escape(word)}</\1>", prompt)
            driver = driver._replace(stop_on=tagged[0] if tagged else word)
            unexplained = [each for each in unexplained if each.line not in words]
        if unexplained:
            lines = ", ".join(dict.fromkeys(str(each.line) for each in unexplained))
            driver = driver.noting(f"The script has other ways to end its loop, which are left out: line {lines}.")
        ignored = programs("constant") | programs("filters") | programs("agents") | _BOOKKEEPING
        acting = (stage for stage in self._stages if stage not in self._calls and not stage.flow.substituted)
        others = [stage.program for stage in acting if re.fullmatch(r"[\w./-]+", stage.program)]
        if others := [name for name in dict.fromkeys(others) if name not in ignored and not re.match(_REPORTS, name)]:
            driver = driver.noting(f"The script's loop also runs {', '.join(others[:8])}.")
        return driver

    def _with_pause(self, driver: Driver) -> Driver:
        sleeps = [self._tracer.node(each.words[-1]) for each in self._stages if each.program == "sleep"]
        certain = [word for word in sleeps if runs_whenever(word, self._call) and self._is_own(word)]
        pauses = [as_duration(self._defaults.value(word)) for word in certain or sleeps]
        known = sorted(filter(None, pauses), key=parse_duration)
        if len(known) < len(pauses) and (certain or not known):
            return driver._replace(every=_NOT_KNOWN).noting(f"The pause is not known, so replace {_NOT_KNOWN}.")
        if len(certain) > 1:
            return driver._replace(every=f"{sum(map(parse_duration, known)):g}s")
        if known and not certain:
            driver = driver.noting("The script's pause depends on how a pass went; this is the shortest.")
        return driver._replace(every=known[0] if known else "0s")

    def _is_own(self, node: Node) -> bool:
        """Whether a node belongs to this loop, and not to one inside it."""
        return next(each for each in ancestors(node) if re.search("while_|for_", each.type)) == self._loop

    def _exits(self, first_line: int) -> Iterator[_Exit]:
        for stage in self._stages:
            node = self._tracer.node(stage.words[0])
            words = [word.text for word in stage.words]
            leaves = words in (["exit"], ["exit", "0"], ["return", "0"]) or (words == ["break"] and self._is_own(node))
            branch = branch_of(node)
            if leaves and branch and branch.start_byte >= self._loop.start_byte:
                test = branch if branch.type in ("case_item", "else_clause") else branch.named_children[0]
                yield _Exit(first_line + self._tracer.text.count("\n", 0, test.start_byte), test)

    def _with_cap(self, driver: Driver, exits: list[_Exit]) -> tuple[Driver, list[_Exit]]:
        """Add the greatest number of passes, and return the exits that are not for counting them."""
        head = re.split(r"\bdo\b", self._tracer.written(self._loop))[0]
        caps = []
        if self._loop.type == "for_statement":
            caps.append(self._length(head))
        elif counted := self._comparison(head):
            caps.append(self._passes(counted, self._loop.start_byte, ends=head.startswith("until")))
        elif not re.match(
            r"while +(?:true|:|sleep \S+|\[+ (?:1|true) \]+)[\s;]*$|until +false|for *\(\([ ;]*\)\)", head
        ):
            driver = driver.noting(f"The loop's own condition is left out: `{' '.join(head.split()).rstrip(';')}`.")
        others = []
        for each in exits:
            if counted := self._comparison(self._tracer.written(each.test)):
                caps.append(self._passes(counted, each.test.start_byte, ends=True))
            else:
                others.append(each)
        if None in caps:
            return driver.noting("The script's cap is not known; give one with --stop-after."), others
        return driver._replace(stop_after=min(filter(None, caps), default=None)), others

    def _length(self, head: str) -> int | None:
        """Count the values that a `for` loop goes through."""
        if listed := re.search(r" in ((?:\d+[\s;]+)+)$", head):
            return len(re.findall(r"\d+", listed[1]))
        numbers = re.search(
            rf"(?:\bseq +(?:(?P<first>\d+) +)?|\{{(?P<low>\d+)\.\.(?=\d)){_NUMBER}[ )`\"]*[\s;]*$", head
        )
        last = self._number(numbers) if numbers else None
        return last - int(numbers["first"] or numbers["low"] or 1) + 1 if numbers and last else None

    def _comparison(self, test: str) -> re.Match[str] | None:
        """Find where a test compares the variable that counts the loop's passes with a limit."""
        return next((found for found in re.finditer(_COMPARISON, test) if self._step(found["counter"])), None)

    def _step(self, counter: str) -> Node | None:
        """Return the place where a variable goes up by one, if it does so once on every pass."""
        steps = list(re.compile(_STEP.format(counter)).finditer(self._tracer.text, *self._loop.byte_range))
        node = self._loop.descendant_for_byte_range(*steps[0].span()) if len(steps) == 1 else None
        return node if node and runs_whenever(node, self._loop) and self._is_own(node) else None

    def _passes(self, comparison: re.Match[str], place: int, ends: bool) -> int | None:
        """Count the calls that a comparison allows. It `ends` the loop when it holds, or else when it does not."""
        counter, test, limit = comparison["counter"], comparison["test"], self._number(comparison)
        step, body = self._step(counter), self._loop.child_by_field_name("body")
        if limit == 0 or step is None or body is None:
            return limit  # a limit of 0 is how scripts say that there is none
        starts = [word for word in self._tracer.assigned[counter] if word.end_byte <= body.start_byte]
        start = self._defaults.agreed(starts[-1:]) if starts else "0"
        if limit is None or not (start and start.isdecimal()) or ends == (test in ("-lt", "-le", "<", "<=")):
            return None
        passes = limit - int(start) + (test in ("-le", "<=", "-gt", ">"))
        passes -= body.start_byte < step.start_byte < place
        return max(0, passes + (place > self._call.start_byte)) or None

    def _number(self, found: re.Match[str]) -> int | None:
        written = found["number"]
        value = written if written.isdecimal() else self._defaults.variable(written.lstrip("${"), self._loop)
        if not value and (value == "" or not self._tracer.sets(written.lstrip("${"))):
            value = found["fallback"]
        return int(value) if value and value.isdecimal() and len(value) < 10 else None

    def _stop_word(self, test: Node, prompt: str) -> str | None:
        """Return the fixed text that a test looks for in the agent's output."""
        text = self._tracer.written(test)
        if test.type == "case_item" and test.parent:
            text = f"{self._tracer.written(test.parent.named_children[0])} == {text.partition(')')[0]}"
        reads_reply = _holds(test, self._calls[-1]) or any(name in text.replace("{", "") for name in self._outputs())
        # However the reply has got there, nothing else would hold the tag that the prompt asks for.
        reads_reply = reads_reply or any(tag in prompt for tag in re.findall(r"<\w+>[\w -]+</\w+>", text))
        if not reads_reply or re.search(r"(?:^|\s)! |!=|\|\|", text) or test.type == "else_clause":
            return None
        searches = [each for each in self._stages if each.program in ("grep", "rg") and _holds(test, each)]
        wanted = [word for each in searches for word in Call(each.words, each).operands()[:1]]
        if len(wanted) == 1:
            word = (self._defaults.value(self._tracer.node(wanted[0])) or "").removeprefix("^").removesuffix("$")
        elif not wanted and (matched := re.search(_MATCHED, text)):
            start = self._tracer.text.find(matched[1], *test.byte_range)
            node = test.named_descendant_for_byte_range(start, start + len(matched[1]))
            word = (self._defaults.value(node) or "") if node and "$" in matched[1] else unquote(matched[1])
        else:
            return None
        return (
            word
            if re.fullmatch(r"[\w <>/:=!-]*[A-Za-z][\w <>/:=!-]*", word) and not re.search(_GIVING_UP, word)
            else None
        )

    def _outputs(self) -> list[str]:
        """List the variables and files that the agent's output is kept in, as the script spells them."""
        names = []
        for call in self._calls:
            pipeline = [stage for stage in self._tracer.stages if stage.pipeline == call.pipeline]
            names += [word.text for stage in pipeline for word in stage.writes]
            names += [stage.words[-1].text for stage in pipeline if stage.program == "tee"]
            for node in ancestors(self._tracer.node(call.words[0])):
                if node.type == "variable_assignment":
                    names.append(f"${self._tracer.written(node.named_children[0])}")
        names = [name.replace("{", "").rstrip("}") for name in names if not name.startswith("/dev/") and len(name) > 1]
        # `REPLY=$(cat "$LOG")` holds it too.
        for variable, words in list(self._tracer.assigned.items()):
            if any(name in self._tracer.written(word).replace("{", "") for word in words for name in names):
                names.append(f"${variable}")
        return names


def _holds(node: Node, stage: Stage) -> bool:
    return node.start_byte <= stage.span.start < node.end_byte
