"""Telling a loop's owner. A notice is due until it has gone out, so one that fails is tried on the next tick."""

import os
import sys
from typing import NamedTuple

from payloadlint import process
from payloadlint.config.settings import Settings
from payloadlint.errors import InputError
from payloadlint.loop.context import TickContext, for_children
from payloadlint.loop.model import Loop, LoopIdentity
from payloadlint.loop.policy import FAILURES_TO_HOLD, has_passed, is_capped
from payloadlint.payload.model import Payload
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.times import DAY, HOUR

_NOTIFY_SECONDS = 60


def due(loop: Loop, settings: Settings, now: float) -> list[str]:
    """Which of `parked`, `failing` and `max-sends` to tell now."""

    def untold_for(interval: float, kind: str) -> bool:
        return kind not in loop.told or has_passed(interval, loop.told[kind], now)

    kinds = []
    if loop.parked and not loop.parked_by_hand:
        escalated = loop.escalation_untold and untold_for(HOUR, "escalation")
        # An escalation that was told before, in this same situation, waits for the daily reminder.
        repeated = loop.parked == "agent" and "parked" not in loop.told and not has_passed(DAY, loop.parked_at, now)
        if escalated or (untold_for(DAY, "parked") and not repeated):
            kinds.append("parked")
    if loop.failures >= FAILURES_TO_HOLD and untold_for(DAY, "failing"):
        kinds.append("failing")
    if (
        is_capped(loop, settings, now)
        and untold_for(DAY, "max-sends")
        and loop.cycle > loop.last_complete_cycle
        and not loop.parked_by_hand
    ):
        kinds.append("max-sends")
    return kinds


def mark_told(loop: Loop, kind: str, now: float) -> Loop:
    if kind == "parked" and loop.escalation_untold:
        loop = loop._replace(escalation_untold=False, told={**loop.told, "escalation": now})
    return loop._replace(told={**loop.told, kind: now})


class Notifier(NamedTuple):
    label: LoopIdentity
    settings: Settings
    payload: Payload | None  # None when the file itself is what is broken

    def send(self, kind: str, loop: Loop) -> bool:
        text = self._text(kind, loop) + "\n"
        failure = self._pipe(self.settings.notify, text, loop) if self.settings.notify else None
        if failure:
            text += f"payloadlint: the notify command failed and will be retried: {failure}\n"
        if failure or not self.settings.notify:
            sys.stderr.write(text)
        return not failure

    def _text(self, kind: str, loop: Loop) -> str:
        from payloadlint.prompt.templating import Templates

        values = {
            "kind": ("agent" if loop.escalation_untold and "parked" in loop.told else loop.parked)
            if kind == "parked"
            else kind,
            "reminder": kind in loop.told,
            "name": str(self.label),
            "id": self.label.id,
            "no_change": loop.no_change,
            "claim": loop.claim,
            "failures": loop.failures,
            "error": loop.error,
            "max_sends": self.settings.max_sends,
            "has_progress": bool(self.settings.progress),
        }
        try:
            return clean(Templates(self.payload).fill("notice", **values))
        except InputError:  # a broken override must not silence the loop
            return clean(Templates(None).fill("notice", **values))

    def _pipe(self, command: str, text: str, loop: Loop) -> str | None:
        cwd = self.payload.cwd if self.payload and os.path.isdir(self.payload.cwd) else None
        env = {**os.environ, **for_children(TickContext(self.label.id, loop.cycle, dry_run=False), self.settings)}
        try:
            done = process.capture(
                [process.bash(), "-o", "pipefail", "-c", command],
                stdin=text.encode(),
                cwd=cwd,
                env=env,
                timeout=_NOTIFY_SECONDS,
                limit=1024,
                keep="tail",
                spare_leftovers=True,
            )
        except OSError as error:
            return str(error)
        if done.ended:
            return "it timed out"
        return f"exit status {done.status} {excerpt(clean(done.stderr), 300)}".strip() if done.status else None
