"""Finding, in a script, the command that bash says it is about to run."""

import os
import re

from payloadlint.shell.syntax import Script, Stage
from payloadlint.text.source import Span


class Locator:
    def __init__(self, script: Script) -> None:
        self.script = script
        self._spellings = [(_spelling(stage.text), stage) for stage in script.stages if not stage.compound]
        self._found: dict[tuple[str, str | None, bool], list[Stage]] = {}

    def stages(self, command: str, function: str | None, after: int, exact: bool) -> list[Stage]:
        """The stages of `function` that `command` may be, nearest after the offset `after` first."""
        key = command, function, exact
        if key not in self._found:
            self._found[key] = self._best_matches(_spelling(command), function, exact)
        return sorted(self._found[key], key=lambda stage: stage.span.start <= after)

    def subshell_around(self, stage: Stage, offset: int, substituted: bool) -> Stage | None:
        """The outermost `(…)` or piped block that a shell has entered on its way from `offset` to `stage`."""
        for block in self.script.stages:
            entered = block.compound and contains(block.span, stage) and not block.span.start < offset < block.span.end
            if entered and block.flow.function == stage.flow.function and (substituted or not block.flow.substituted):
                forks = block.node_type == "subshell" or block.background or len(self.script.pipeline_of(block)) > 1
                if forks:
                    return block
        return None

    def redirected_block(self, after: int, function: str | None) -> Stage | None:
        blocks = (stage for stage in self.script.stages if stage.compound and stage.flow.function == function)
        return next((block for block in blocks if block.redirects and block.span.start > after), None)

    def _best_matches(self, spelling: str, function: str | None, exact: bool) -> list[Stage]:
        own = [(written, stage) for written, stage in self._spellings if stage.flow.function == function]
        same = [stage for written, stage in own if written == spelling]
        if same or exact or spelling.startswith("(("):
            return same
        # Bash cuts a long command short, and prints substitutions and redirections in its own way.
        shared = [(len(os.path.commonprefix([written, spelling])), stage) for written, stage in own]  # noqa: RUF071
        shared = [(size, stage) for size, stage in shared if size >= len(_spelling(stage.text.partition(" ")[0][:20]))]
        longest = max((size for size, _ in shared), default=0)
        return [stage for size, stage in shared if size == longest]


def contains(span: Span, stage: Stage) -> bool:
    return span.start <= stage.span.start < span.end


def _spelling(command: str) -> str:
    """What is left of a command however bash prints it."""
    return re.sub(r"""^time(?: -p)? |1(?=>)|-n(?= )|[\s'"\\$;]""", "", command)
