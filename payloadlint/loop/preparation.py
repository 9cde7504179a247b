"""The first half of a tick, which `render`, `run` and a dry run share: read, decide, and write the prompt."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Mapping
from typing import NamedTuple

from payloadlint.loop import policy
from payloadlint.loop.change import Comparison, progress_ids
from payloadlint.loop.context import TickContext, for_children
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.model import Loop
from payloadlint.loop.request import Request
from payloadlint.payload.model import Payload
from payloadlint.prompt.values import Frame, Values
from payloadlint.queries.running import Runner, too_large
from payloadlint.store import folder


class Plan(NamedTuple):
    before: Loop  # the state that it was made from
    loop: Loop
    decision: policy.Decision
    prompt: str | None


class Reading:
    """A tick's queries, run once. Plans are made from them as often as the state changes under us."""

    def __init__(
        self, request: Request, payload: Payload, ledger: Ledger, base: Mapping[str, str], dry_run: bool
    ) -> None:
        self._request, self.payload, self._ledger = request, payload, ledger
        self.started = ledger.loop.clock
        loop_id, cycle = ledger.label.id, ledger.loop.cycle + 1
        self.environment = {**base, **for_children(TickContext(loop_id, cycle, dry_run), payload.settings)}
        if folder.VARIABLE in base:  # children run elsewhere, where a relative path would be another folder
            self.environment[folder.VARIABLE] = folder.state_folder()
        began = time.monotonic()
        with Runner(payload, self._values(ledger.loop._replace(cycle=cycle)), self.environment) as runner:
            outputs = runner.run([*payload.running(), *filter(None, [payload.progress])])
        self.seconds = time.monotonic() - began
        self.new_ids = ledger.store.unseen(loop_id, progress_ids(outputs.pop().text)) if payload.progress else []
        self._outputs = outputs
        self.comparison = Comparison(payload, outputs)
        self.readings = self.comparison.readings._replace(progress=len(self.new_ids) if payload.progress else None)

    def _values(self, loop: Loop) -> Values:
        settings = self.payload.settings
        frame = Frame(
            self.started,
            loop.cycle,
            loop.last_action,
            loop.last_dispatch,
            loop.no_change,
            loop.no_push,
            settings.park_threshold,
        )
        return Values(frame, {**settings.vars, **self._request.values}, self._request.arguments)

    def plan(self, rendering: bool, force: bool = False) -> Plan:
        before, settings = self._ledger.loop, self.payload.settings
        loop = before._replace(kind=self.payload.kind, park_threshold=settings.park_threshold)
        if loop.kind == "task":  # it may have been a monitor until its last edit
            loop = loop._replace(parked=None, parked_by_hand=False)
        loop = policy.observe(loop, self.readings, self.started)
        decision = policy.decide(loop, self.readings, settings, self.started, force, rendering)
        return Plan(
            before, loop, decision, self._prompt(loop, decision, rendering) if decision.result == "sent" else None
        )

    def _prompt(self, loop: Loop, decision: policy.Decision, rendering: bool) -> str:
        from payloadlint.prompt.body import render_body
        from payloadlint.prompt.templating import Templates

        templates, loop_id = Templates(self.payload), self._ledger.label.id
        prompt = templates.fill(
            "prompt",
            body=render_body(self.payload, self._values(loop), self._outputs, templates),
            interrupted=loop.interrupted,
            monitor=loop.kind == "monitor",
            changes=self.comparison.since(self._ledger.store.snapshot(loop_id)),
            escalating=decision.escalating,
            parked=bool(loop.parked),
            no_change=loop.no_change,
            reply_is_read=not rendering,
            outcome_command=f"{_own_command()} outcome {loop_id}",
        )
        size = len(prompt.encode(errors="replace")) + 1
        if size > self.payload.settings.max_prompt_bytes:
            raise too_large(self.payload, self._outputs, size)
        return prompt + "\n"


def _own_command() -> str:
    """How the agent can reach this program and this state, from whatever shell it has."""
    script = os.path.join(os.path.dirname(sys.executable), "payloadlint")
    if os.path.basename(sys.argv[0]) == "payloadlint":
        script = os.path.abspath(sys.argv[0])
    on_path = shutil.which("payloadlint")
    if not shutil.which(script):
        command = f"{shlex.quote(sys.executable)} -m payloadlint"
    else:
        command = "payloadlint" if on_path and os.path.samefile(on_path, script) else shlex.quote(script)
    moved = os.environ.get(folder.VARIABLE) or os.environ.get("XDG_STATE_HOME")
    return f"{folder.VARIABLE}={shlex.quote(folder.state_folder())} {command}" if moved else command
