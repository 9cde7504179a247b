"""A whole tick: take the lock, read, decide, record the intent, deliver, and commit."""

import contextlib
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from payloadlint.agents import lifetime
from payloadlint.errors import (
    AGENT_FAILED,
    NO_OUTCOME,
    PARKED,
    USAGE,
    InputError,
    Interrupted,
    LintError,
    ParkedError,
    QueryError,
)
from payloadlint.loop import policy
from payloadlint.loop.context import enclosing_ticks
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.model import LoggedTick, PendingTick
from payloadlint.loop.notices import Notifier
from payloadlint.loop.outcome import Outcome, describe_fault, read_outcomes
from payloadlint.loop.preparation import Plan, Reading
from payloadlint.loop.request import Request, fingerprint, require_no_errors
from payloadlint.payload.model import Payload
from payloadlint.store.folder import loop_lock
from payloadlint.store.sqlite import RUNNING, open_store
from payloadlint.text.cleaning import clean

_RENDER_WAIT = 10
_DEEPEST_NESTING = 8
_ERROR_KEPT = 1000


class Ending(NamedTuple):
    exit_code: int = 0
    message: str | None = None


class _Replan(Exception):
    """`park`, `resume` or `outcome` changed the state after the plan was made."""


def rehearse(request: Request, environment: Mapping[str, str]) -> str:
    """The prompt that `render` would print. No state changes."""
    _refuse_recursion(request)
    with open_store(create=False) as store:
        ledger = Ledger(store, request.label())
        payload = request.load()
        if request.check:
            require_no_errors(payload, ledger.loop.checked)
        plan = Reading(request, payload, ledger, environment, dry_run=True).plan(rendering=True)
        if plan.prompt is None:
            raise _parked(ledger, plan)
        return plan.prompt


def render(request: Request, deliver: Callable[[str], None]) -> None:
    with _tick(request, _RENDER_WAIT) as tick:
        if tick is None:
            raise InputError(f"{request.path}: busy: another tick of this loop is still running")
        tick.render(deliver)


def run(request: Request, agent: Sequence[str], force: bool) -> Ending:
    with _tick(request, wait=0) as tick:
        return tick.run(agent, force) if tick else Ending()


def _parked(ledger: Ledger, plan: Plan) -> ParkedError:
    return ParkedError(
        f"{ledger.label} is parked ({plan.decision.reason}); `payloadlint resume {ledger.label.id}` restarts it"
    )


def _refuse_recursion(request: Request) -> None:
    enclosing = enclosing_ticks()
    if len(enclosing) >= _DEEPEST_NESTING or any(tick.loop == request.label().id for tick in enclosing):
        raise InputError(f"{request.path}: a payload cannot render itself from inside its own tick")


@contextlib.contextmanager
def _tick(request: Request, wait: float) -> Iterator["_Tick | None"]:
    """A tick under its lock, or None if the loop is busy. However it ends, that is recorded and due notices go out."""
    _refuse_recursion(request)
    label = request.label()
    with open_store(create=True) as store, loop_lock(label.id, wait) as locked:
        ledger = Ledger(store, label)
        busy = _settle_killed_tick(ledger) if locked else "another tick is running"
        if busy:
            with ledger.change():
                ledger.log(LoggedTick(ledger.loop.clock, ledger.loop.cycle, "busy", busy))
            yield None
            return
        tick = _Tick(request, ledger)
        try:
            yield tick
        except (InputError, LintError, QueryError, Interrupted, OSError) as error:
            # A mistyped command must not leave a loop behind that fails for ever in `status`.
            if not (ledger.is_new and isinstance(error, InputError)):
                tick.record_failure(error)
                tick.notify()
            raise
        except ParkedError:
            tick.notify()
            raise
        tick.notify()


def _settle_killed_tick(ledger: Ledger) -> str | None:
    """Close the books of a tick that was killed. Returns why the loop is busy, if its agent still runs."""
    flight = ledger.loop.flight
    if flight is None:
        return None
    orphan = lifetime.Identity(*flight.agent) if flight.agent else None
    if orphan and lifetime.is_alive(orphan):
        if ledger.loop.clock >= flight.deadline:
            lifetime.end_orphan(orphan)
        if lifetime.is_alive(orphan):
            return f"the agent of a killed tick still runs, as process {orphan.pid}"
    with ledger.change():
        reason = "interrupted: payloadlint was killed during this tick"
        ledger.amend(flight.entry, result="failed", reason=reason)
        ledger.loop = policy.fail_agent(ledger.loop, reason, flight.started, interrupted=True)
    return None


class _Tick:
    def __init__(self, request: Request, ledger: Ledger) -> None:
        self._request = request
        self._ledger = ledger
        self._started = ledger.loop.clock
        self._payload: Payload | None = None

    def render(self, deliver: Callable[[str], None]) -> None:
        reading = self._read()
        while True:
            with contextlib.suppress(_Replan):
                plan = reading.plan(rendering=True)
                self._commit(reading, plan, None)
                break
        if plan.prompt is None:
            raise _parked(self._ledger, plan)
        deliver(plan.prompt)
        with self._ledger.change():
            self._complete(reading, next(iter(self._recorded_outcomes()), None))

    def run(self, agent: Sequence[str], force: bool) -> Ending:
        reading = self._read()
        while True:
            with contextlib.suppress(_Replan):
                plan = reading.plan(rendering=False, force=force)
                if plan.prompt is not None:
                    return self._send(reading, plan, plan.prompt, agent)
                self._commit(reading, plan, None)
                # Someone at a terminal has asked for a send. From cron, a skipped tick stays silent.
                explains = force and sys.stderr.isatty()
                return Ending(message=f"not sent: {plan.decision.reason}" if explains else None)

    def _read(self) -> Reading:
        self._payload = self._request.load()
        if self._request.check:
            require_no_errors(self._payload, self._ledger.loop.checked)
        return Reading(self._request, self._payload, self._ledger, os.environ, dry_run=False)

    def _commit(
        self, reading: Reading, plan: Plan, agent: lifetime.Identity | None, obstacle: str | None = None
    ) -> None:
        """Store the reading with the decision: a skip, the intent to send, or what stands in the way of that."""
        ledger, decision = self._ledger, plan.decision
        with ledger.change():
            if policy.at_time(plan.before, ledger.loop.clock) != ledger.loop:
                raise _Replan
            loop = policy.at_time(plan.loop, ledger.loop.clock)
            ledger.store.remember(ledger.label.id, reading.new_ids)
            if decision.result == "empty":
                ledger.store.save_snapshot(ledger.label.id, reading.comparison.snapshot)
            result = "failed" if obstacle else decision.result if plan.prompt is None else RUNNING
            entry = ledger.log(
                LoggedTick(
                    self._started, loop.cycle, result, obstacle or decision.reason, query_seconds=reading.seconds
                )
            )
            if obstacle:
                ledger.loop = policy.fail_agent(loop, obstacle, self._started)
            elif plan.prompt is None:
                ledger.loop = policy.skip(loop, decision)
            else:
                deadline = time.time() + reading.payload.settings.timeout
                counts = not reading.readings.empty
                owner = lifetime.identify(os.getpid())
                ledger.loop = policy.begin(
                    loop,
                    PendingTick(
                        loop.cycle,
                        min(self._started, loop.clock),
                        deadline,
                        entry,
                        owner,
                        agent,
                        counts,
                        decision.escalating,
                    ),
                )

    def _send(self, reading: Reading, plan: Plan, prompt: str, agent: Sequence[str]) -> Ending:
        from payloadlint.agents.calling import ask, locate

        ledger, payload = self._ledger, reading.payload
        command = locate(agent, payload.cwd)
        if isinstance(command, str):
            self._commit(reading, plan, None, obstacle=clean(command))
            return Ending(AGENT_FAILED, command)
        answer = ask(
            command,
            prompt,
            payload.cwd,
            reading.environment,
            payload.settings.timeout,
            lambda started: self._commit(reading, plan, started),
        )
        if ledger.loop.flight is None:
            self._commit(reading, plan, None, obstacle=answer.failure)
            return Ending(AGENT_FAILED, answer.failure)
        spoken = read_outcomes(answer.reply, prompt) if payload.kind == "monitor" else []
        with ledger.change():
            flight = ledger.loop.flight
            assert flight is not None
            ledger.amend(flight.entry, agent_seconds=answer.seconds)
            if answer.failure:
                self._fail(flight, answer.failure, interrupted=answer.timed_out)
                return Ending(AGENT_FAILED, answer.failure)
            recorded = self._recorded_outcomes()
            # The command and the reply may word the same outcome differently.
            outcomes = recorded + [one for one in spoken if not recorded or one.word != recorded[0].word]
            if payload.kind == "monitor" and len(outcomes) != 1:
                return self._without_outcome(flight, describe_fault(outcomes, answer.reply, prompt))
            ending = self._complete(reading, outcomes[0] if outcomes else None)
            if answer.lost:
                # The tick stays complete, since sending it again would repeat what the agent did.
                ledger.amend(flight.entry, reason=answer.lost)
                return Ending(ending.exit_code or USAGE, answer.lost)
            return ending

    def _recorded_outcomes(self) -> list[Outcome]:
        flight = self._ledger.loop.flight
        return [Outcome(*flight.outcome)] if flight and flight.outcome else []

    def _without_outcome(self, flight: PendingTick, fault: str) -> Ending:
        self._fail(flight, fault)
        if not flight.escalating or flight.resumed:
            return Ending(NO_OUTCOME, fault)
        self._ledger.loop = policy.park_stalled(self._ledger.loop, self._ledger.loop.clock)
        self._ledger.amend(flight.entry, result="escalated")
        return Ending(PARKED, fault)

    def _fail(self, flight: PendingTick, error: str, interrupted: bool = False) -> None:
        self._ledger.amend(flight.entry, result="failed", reason=error)
        self._ledger.loop = policy.fail_agent(self._ledger.loop, error, flight.started, interrupted)

    def _complete(self, reading: Reading, outcome: Outcome | None) -> Ending:
        ledger = self._ledger
        flight = ledger.loop.flight
        assert flight is not None
        ledger.loop = policy.complete(ledger.loop, reading.readings, outcome, ledger.loop.clock)
        if self._request.check:
            ledger.loop = ledger.loop._replace(checked=fingerprint(reading.payload))
        if ledger.loop.kind == "monitor":
            ledger.store.save_snapshot(ledger.label.id, reading.comparison.snapshot)
        stalled = flight.escalating and not flight.resumed
        ledger.amend(flight.entry, result="sent")
        if stalled:
            ledger.amend(flight.entry, result="escalated", reason=f"no progress in {ledger.loop.no_change} ticks")
        escalated = ledger.log_outcome(flight.entry, outcome) if outcome else False
        return Ending(PARKED if stalled or escalated else 0)

    def record_failure(self, error: BaseException) -> None:
        ledger = self._ledger
        reason = "interrupted by a signal" if isinstance(error, Interrupted) else clean(str(error))[:_ERROR_KEPT]
        with ledger.change():
            if ledger.loop.flight:
                self._fail(ledger.loop.flight, reason, interrupted=ledger.loop.flight.agent is not None)
                return
            ledger.log(LoggedTick(self._started, ledger.loop.cycle, "failed", reason))
            ledger.loop = policy.fail(ledger.loop, reason)
            if self._payload:
                ledger.loop = ledger.loop._replace(
                    kind=self._payload.kind, park_threshold=self._payload.settings.park_threshold
                )

    def notify(self) -> None:
        settings = self._payload.settings if self._payload else self._request.fallback_settings()
        self._ledger.notify(Notifier(self._ledger.label, settings, self._payload))
