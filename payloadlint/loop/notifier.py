"""Telling a loop's owner, through the `notify` and `ping` commands."""

import contextlib
import os
import sys
import time
from collections.abc import Mapping
from pathlib import Path

from payloadlint.errors import InputError, StateError
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.policy import outbox
from payloadlint.loop.policy.outbox import Event
from payloadlint.loop.request import LoadedPayload
from payloadlint.store import location
from payloadlint.store.schema import LoopIdentity
from payloadlint.system import context, process
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.times import DAY, MINUTE, local_time

_COMMAND_SECONDS = 60
_LATE_AFTER = 5 * MINUTE
# A notice holds only the facts of its own event, and notice.j2 may name any of them.
_FACTS = (
    *("reminder", "claim", "no_change", "has_progress", "escalations", "parked", "stuck", "items", "removed"),
    *("failures", "error", "hanging", "verify_failure", "denied", "max_sends", "max_cost", "cost", "cost_unreported"),
    *("calls", "evidence", "on_the_agents_word", "verified", "reply", "dropped", "made_at"),
)


class Notifier:
    def __init__(self, loaded: LoadedPayload, scratch: str) -> None:
        self._loaded = loaded
        self._settings = loaded.settings
        self._scratch = scratch
        # State that cannot be read cannot say whether its owner has been told so.
        self._lost_state_mark = Path(location.state_folder(), f"{loaded.identity.id}.unreadable")

    def deliver(self, ledger: Ledger) -> None:
        """Send the loop's queued notices in order, and stop at the first that fails."""
        if os.path.exists(self._lost_state_mark) and not self._send(Event.RECOVERED, {}, ledger.identity, 0):
            self._lost_state_mark.unlink(missing_ok=True)
        while notice := outbox.next_to_deliver(ledger.loop):
            is_late = ledger.loop.clock - notice.at > _LATE_AFTER
            facts = {**notice.facts, "made_at": local_time(notice.at) if is_late else None}
            failure = self._send(notice.event, facts, ledger.identity, ledger.loop.cycle)
            with ledger.change():
                if failure:
                    ledger.loop = outbox.mark_undelivered(ledger.loop, failure)
                    return
                ledger.loop = outbox.mark_delivered(ledger.loop, notice)

    def report_lost_state(self, error: StateError) -> None:
        """Tell of it daily at most. With no `notify`, the error on stderr is the notice."""
        mark, identity = self._lost_state_mark, self._loaded.identity
        was_told = os.path.exists(mark) and 0 <= time.time() - os.path.getmtime(mark) < DAY
        if self._settings.notify and not was_told and not self._send(Event.STATE, {"error": str(error)}, identity, 0):
            with contextlib.suppress(OSError):
                mark.parent.mkdir(0o700, parents=True, exist_ok=True)
                mark.touch(0o600)
                os.utime(mark, (time.time(), time.time()))
        self._ping(identity, 0, "failing")

    def ping(self, ledger: Ledger, failed: bool = False) -> None:
        if self._settings.ping:
            from payloadlint.loop.health import state_for_ping

            # A new loop that fails on bad usage leaves no record.
            state = "failing" if failed and ledger.is_new else state_for_ping(ledger)
            self._ping(ledger.identity, ledger.loop.cycle, state)

    def _ping(self, identity: LoopIdentity, cycle: int, state: str) -> None:
        if self._settings.ping:
            failure = self._pipe(self._settings.ping, "", identity, cycle, {"PAYLOADLINT_HEALTH": state})
            if failure and sys.stderr.isatty():  # unattended, the missing ping is itself the alarm
                sys.stderr.write(f"payloadlint: the ping command failed: {failure}\n")

    def _send(self, event: str, facts: Mapping[str, object], identity: LoopIdentity, cycle: int) -> str | None:
        """Return why the notice could not be delivered, or None if it was."""
        text, command = self._text(event, facts, identity) + "\n", self._settings.notify
        failure = command and self._pipe(command, text, identity, cycle, {"PAYLOADLINT_EVENT": event})
        if failure:
            text += f"payloadlint: the notify command failed and will be retried: {failure}\n"
        if failure or not command:
            sys.stderr.write(text)
        return failure

    def _text(self, event: str, facts: Mapping[str, object], identity: LoopIdentity) -> str:
        from payloadlint.prompt.templating import Templates

        values = {**dict.fromkeys(_FACTS), **facts, "event": event, "name": str(identity), "id": identity.id}
        try:
            return clean(Templates(self._loaded.payload).fill("notice", **values))
        except InputError:  # a broken override must not silence the loop
            return clean(Templates(None).fill("notice", **values))

    def _pipe(self, command: str, text: str, identity: LoopIdentity, cycle: int, news: Mapping[str, str]) -> str | None:
        """Run a command with this text on its stdin. Return why it failed, or None if it did not."""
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
