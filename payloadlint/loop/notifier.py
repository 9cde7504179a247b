"""Telling a loop's owner: the `notify` and `ping` commands."""

import contextlib
import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from payloadlint.errors import InputError, StateError
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.policy import notices, sending
from payloadlint.loop.policy.notices import Event, Notice
from payloadlint.loop.request import LoadedPayload
from payloadlint.loop.tick.planning import describe_stuck
from payloadlint.store import location
from payloadlint.store.model import Loop, LoopIdentity
from payloadlint.system import context, process
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.times import DAY

_COMMAND_SECONDS = 60
# A project's copy of notice.j2 may know of no others, and would word them as one of these.
_NOTICE_TOPICS = {notices.PARKED, Event.FAILING, Event.MAX_SENDS}


class Notifier:
    def __init__(self, loaded: LoadedPayload, scratch: str) -> None:
        self._loaded = loaded
        self._settings = loaded.settings
        self._scratch = scratch
        # State that cannot be read cannot say whether its owner has been told so.
        self._lost_state_mark = Path(location.state_folder(), f"{loaded.identity.id}.unreadable")

    def send_due(self, ledger: Ledger) -> None:
        if os.path.exists(self._lost_state_mark) and self._send(Notice(Event.RECOVERED), ledger.identity, ledger.loop):
            self._lost_state_mark.unlink(missing_ok=True)
        for notice in notices.due(ledger.loop, self._settings):
            self.send(notice, ledger)

    def send(self, notice: Notice, ledger: Ledger) -> None:
        if self._send(notice, ledger.identity, ledger.loop):
            with ledger.change():
                ledger.loop = notices.mark_sent(ledger.loop, notice)

    def report_lost_state(self, error: StateError) -> None:
        """Daily at most. With no `notify`, the error on stderr is the notice."""
        mark, identity = self._lost_state_mark, self._loaded.identity
        was_told = os.path.exists(mark) and 0 <= time.time() - os.path.getmtime(mark) < DAY
        if self._settings.notify and not was_told and self._send(Notice(Event.STATE), identity, Loop(error=str(error))):
            with contextlib.suppress(OSError):
                mark.parent.mkdir(0o700, parents=True, exist_ok=True)
                mark.touch(0o600)
                os.utime(mark, (time.time(), time.time()))
        self._ping(identity, 0, "failing")

    def ping(self, ledger: Ledger, failed: bool = False) -> None:
        if self._settings.ping:
            from payloadlint.loop.health import State, health_of

            state = health_of(ledger).state
            # A new loop that fails on bad usage leaves no record.
            self._ping(ledger.identity, ledger.loop.cycle, State.FAILING if failed and ledger.is_new else state)

    def _ping(self, identity: LoopIdentity, cycle: int, state: str) -> None:
        if self._settings.ping:
            failure = self._pipe(self._settings.ping, "", identity, cycle, {"PAYLOADLINT_HEALTH": state})
            if failure and sys.stderr.isatty():  # unattended, the missing ping is itself the alarm
                sys.stderr.write(f"payloadlint: the ping command failed: {failure}\n")

    def _send(self, notice: Notice, identity: LoopIdentity, loop: Loop) -> bool:
        text, command = self._text(notice, identity, loop) + "\n", self._settings.notify
        failure = command and self._pipe(command, text, identity, loop.cycle, {"PAYLOADLINT_EVENT": notice.event})
        if failure:
            text += f"payloadlint: the notify command failed and will be retried: {failure}\n"
        if failure or not command:
            sys.stderr.write(text)
        return not failure

    def _text(self, notice: Notice, identity: LoopIdentity, loop: Loop) -> str:
        from payloadlint.prompt.templating import Templates

        values = {
            "kind": notice.event,
            "event": notice.event,
            "reminder": notice.reminder,
            "name": str(identity),
            "id": identity.id,
            "no_change": loop.no_change,
            "claim": loop.claim,
            "failures": loop.failures,
            "error": loop.error,
            "max_sends": sending.max_sends(loop, self._settings),
            "max_cost": self._settings.max_cost,
            "cost": sending.spent_in_a_day(loop, loop.clock).cost_usd,
            "cost_unreported": notices.COST_UNREPORTED in notice.topics,
            "has_progress": bool(self._settings.progress),
            "stuck": describe_stuck(loop.stuck_untold, loop.steady_time),
            "denied": loop.denied,
            "escalation": loop.escalation,
            "evidence": loop.done,
        }
        template = "event" if _NOTICE_TOPICS.isdisjoint(notice.topics) else "notice"
        try:
            return clean(Templates(self._loaded.payload).fill(template, **values))
        except InputError:  # a broken override must not silence the loop
            return clean(Templates(None).fill(template, **values))

    def _pipe(self, command: str, text: str, identity: LoopIdentity, cycle: int, news: Mapping[str, str]) -> str | None:
        """Why the command failed, if it did."""
        payload = self._loaded.payload
        tick = context.TickContext(identity.id, cycle, dry_run=False)
        try:
            environment = {**os.environ, **context.for_children(tick, self._settings), **news}
            done = process.capture(
                [process.bash(), "-o", "pipefail", "-c", command],
                stdin=text.encode(),
                cwd=payload.cwd if payload and os.path.isdir(payload.cwd) else None,
                env=environment | location.for_children(self._scratch) | {"PAYLOADLINT_LOOP": identity.id},
                timeout=_COMMAND_SECONDS,
                limit=1024,
                keep="tail",
                spare_leftovers=True,
            )
        except OSError as error:
            return str(error)
        if done.ended:
            return "it timed out"
        return f"exit status {done.status} {excerpt(clean(done.stderr), 300)}".strip() if done.status else None
