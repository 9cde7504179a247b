"""One tick under its lock. It flows one way: load, run the queries, decide, write the prompt, deliver, commit."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from payloadlint.agents.command import why_it_cannot_start
from payloadlint.errors import AGENT_FAILED, NO_OUTCOME, PARKED, USAGE, Interrupted
from payloadlint.loop import records
from payloadlint.loop.change import places
from payloadlint.loop.change.digests import digest
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.policy import transitions
from payloadlint.loop.policy.sending import Decision, TickOptions
from payloadlint.loop.request import LoadedPayload, fingerprint, require_no_errors
from payloadlint.loop.tick.gathering import Gathered, gather
from payloadlint.loop.tick.planning import Plan, frame_of, plan_tick, why_done
from payloadlint.loop.tick.prompting import prompt_for, search_path_for_agent
from payloadlint.store import location
from payloadlint.store.model import LoggedTick, Memory, PendingTick, Record, Result, Spending
from payloadlint.system import context, liveness
from payloadlint.text.cleaning import clean

if TYPE_CHECKING:
    from payloadlint.agents.calling import Answer

_ERROR_KEPT = 1000


class Ending(NamedTuple):
    result: Result
    reason: str
    exit_code: int = 0
    messages: tuple[str, ...] = ()  # for stderr
    loop_id: str = ""

    def how_to_restart(self) -> str:
        state = Result.DONE if self.result is Result.DONE else Result.PARKED
        return f"{state} ({self.reason}); `payloadlint resume {self.loop_id}` restarts it"


class Inputs(NamedTuple):
    memory: Memory
    gathered: Gathered
    environment: Mapping[str, str]  # for the tick's children


def load_inputs(loaded: LoadedPayload, ledger: Ledger, base: Mapping[str, str], scratch: str, dry_run: bool) -> Inputs:
    """Lint the payload and run its queries. A rehearsal does this too."""
    payload, loop = loaded.require_payload(), ledger.loop
    if loaded.request.check:
        require_no_errors(payload, loop.checked)
    frame = frame_of(loop, payload.settings, loop.clock)._replace(cycle=loop.cycle + 1)
    tick = context.TickContext(ledger.identity.id, frame.cycle, dry_run)
    environment = {**base, **context.for_children(tick, payload.settings), **location.for_children(scratch)}
    memory = ledger.memory()
    frames = {query: places.frame_for(query, frame, loop, memory.places) for query in payload.running()}
    values = loaded.request.values_for(payload, frame)._replace(query_frames=frames)
    gathered = gather(payload, values, environment, scratch, memory.cursor)
    return Inputs(memory, gathered, environment)


class Tick:
    def __init__(self, loaded: LoadedPayload, ledger: Ledger, scratch: str) -> None:
        self._loaded = loaded
        self._ledger = ledger
        self._scratch = scratch
        self._steady_start = ledger.loop.steady_time

    @property
    def _started(self) -> float:
        """By the clock as it is now, which may have stepped back since."""
        return self._steady_start - self._ledger.loop.rewound

    def render(self, deliver: Callable[[str], None]) -> Ending:
        if ending := self._stay_done():
            return ending
        inputs = load_inputs(self._loaded, self._ledger, os.environ, self._scratch, dry_run=False)
        plan, record = self._decide(inputs, TickOptions(render_only=True))
        if record is None:
            return self._ending(plan.decision.result, plan.decision.reason)
        deliver(record.prompt)
        with self._ledger.change():
            closing = self._close(plan, transitions.Delivery())
        return self._ending(Result.SENT, closing.reason or plan.decision.reason)

    def run(self, agent: Sequence[str], options: TickOptions) -> Ending:
        if ending := self._stay_done():
            return ending
        inputs = load_inputs(self._loaded, self._ledger, os.environ, self._scratch, dry_run=False)
        plan, record = self._decide(inputs, options, agent)
        if record:
            return self._conclude(plan, record, self._ask(agent, record.prompt, inputs.environment))
        if plan.decision.result is Result.FAILED:
            return self._ending(Result.FAILED, plan.decision.reason, AGENT_FAILED, plan.decision.reason)
        return self._ending(plan.decision.result, plan.decision.reason)

    def record_failure(self, error: BaseException) -> None:
        ledger, payload = self._ledger, self._loaded.payload
        reason = "interrupted by a signal" if isinstance(error, Interrupted) else clean(str(error))[:_ERROR_KEPT]
        with ledger.change():
            if pending := ledger.loop.pending:
                ledger.amend(pending.log_number, result=Result.FAILED, reason=reason)
                ledger.loop = transitions.fail_agent(ledger.loop, reason, pending.started, pending.agent is not None)
                return
            ledger.log(LoggedTick(self._started, ledger.loop.cycle, Result.FAILED, reason))
            ledger.loop = transitions.fail(ledger.loop, reason)
            if payload:
                ledger.loop = transitions.configure(
                    ledger.loop, payload.kind, payload.settings, digest(payload.source.text)
                )

    def _stay_done(self) -> Ending | None:
        ledger = self._ledger
        if ledger.loop.done is None:
            return None
        with ledger.change():
            if (evidence := ledger.loop.done) is None:  # resumed just now
                return None
            ledger.loop = transitions.finish(ledger.loop, evidence)
            ledger.log(LoggedTick(self._started, ledger.loop.cycle, Result.DONE, why_done(evidence)))
        return self._ending(Result.DONE, why_done(evidence))

    def _decide(self, inputs: Inputs, options: TickOptions, agent: Sequence[str] = ()) -> tuple[Plan, Record | None]:
        """Commit a skip, or the intent to send. It is one transaction, so `park` or `resume` cannot come between."""
        ledger, payload = self._ledger, self._loaded.require_payload()
        record = None
        with ledger.change():
            plan = plan_tick(payload, ledger.loop, inputs.memory, inputs.gathered, self._started, options)
            if briefing := plan.briefing:
                prompt = prompt_for(self._loaded.request, payload, ledger.identity.id, briefing, agent)
                if obstacle := why_it_cannot_start(agent, prompt, payload.cwd):
                    plan = plan._replace(decision=Decision(Result.FAILED, obstacle))
                else:
                    record = records.record_of(briefing, prompt)
            if plan.memory != inputs.memory:
                ledger.save_memory(plan.memory)
            decision = plan.decision
            logged = LoggedTick(self._started, plan.loop.cycle, decision.result, decision.reason)
            logged = logged._replace(query_seconds=round(inputs.gathered.seconds, 3))
            if record is None:
                ledger.log(logged)
                ledger.loop = transitions.pass_over(plan.loop, decision, self._started)
                return plan, None
            pending = PendingTick(
                plan.loop.cycle,
                self._started,
                deadline=plan.loop.clock + payload.settings.timeout,
                log_number=ledger.log(logged._replace(result=Result.RUNNING)),
                owner=liveness.identify(os.getpid()),
                escalating=decision.escalating,
            )
            ledger.store.save_record(ledger.identity.id, record, payload.settings.keep)
            ledger.loop = transitions.begin(plan.loop, pending, plan.observation, payload.settings, options)
        return plan, record

    def _ask(self, agent: Sequence[str], prompt: str, environment: Mapping[str, str]) -> "Answer":
        from payloadlint.agents.calling import ask
        from payloadlint.agents.lifetime import Call

        ledger, payload = self._ledger, self._loaded.require_payload()

        def before_start(process: liveness.ProcessId) -> None:
            with ledger.change():
                ledger.loop = transitions.agent_started(ledger.loop, process, payload.settings.timeout)

        environment = {**environment, "PATH": search_path_for_agent()}
        call = Call(agent, payload.cwd, environment, payload.settings.timeout, before_start, ledger.store.lock_trouble)
        return ask(call, prompt, self._scratch)

    def _conclude(self, plan: Plan, record: Record, answer: "Answer") -> Ending:
        from payloadlint.loop.outcome import describe_absence, read_outcomes

        ledger, reply = self._ledger, answer.reply
        delivery = transitions.Delivery(answer.failure, answer.interrupted)
        if plan.loop.kind == "monitor" and not answer.failure:
            outcomes = tuple(read_outcomes(reply.text, record.prompt))
            delivery = transitions.Delivery(outcomes=outcomes, no_outcome=describe_absence(reply.text, record.prompt))
        usage: dict[str, Any] = {"cost_usd": reply.cost_usd, "tokens": reply.tokens}
        record = records.answered(record, reply.text, answer.stderr, **usage)
        with ledger.change():
            spent = Spending(self._started, **usage)
            ledger.loop = transitions.account(ledger.loop, spent, reply.denied, succeeded=not answer.failure)
            ledger.store.save_record(ledger.identity.id, record, self._loaded.settings.keep)
            logged = usage | {"agent_seconds": round(answer.seconds, 3), "denied": reply.denied}
            # A tick whose reply was lost stays complete, since sending it again would repeat what the agent did.
            closing = self._close(plan, delivery, **logged, **{"reason": answer.lost} if answer.lost else {})
        messages = [f"the agent was denied tool calls: {', '.join(reply.denied)}" if reply.denied else None]
        messages.append(answer.lost if closing.complete else closing.reason)
        reason = closing.loop.claim if closing.result is Result.ESCALATED else plan.decision.reason
        return self._ending(closing.result, closing.reason or reason, _exit_code(closing, answer), *messages)

    def _close(self, plan: Plan, delivery: transitions.Delivery, **logged: Any) -> transitions.Closing:
        ledger, pending = self._ledger, self._ledger.loop.pending
        assert pending is not None
        checked = fingerprint(self._loaded.require_payload()) if self._loaded.request.check else None
        if recorded := pending.outcome:  # the process that recorded it did not know the secrets among our values
            delivery = delivery._replace(recorded=recorded._replace(detail=clean(recorded.detail)))
        closing = transitions.close(ledger.loop, plan.observation, delivery, checked)
        ledger.loop = closing.loop
        if closing.complete:
            ledger.save_memory(plan.memory_once_complete)
        if closing.reason:
            logged["reason"] = closing.reason
        if closing.outcome:
            logged |= {"outcome": closing.outcome.word, "detail": closing.outcome.detail}
        ledger.amend(pending.log_number, result=closing.result, **logged)
        return closing

    def _ending(self, result: Result, reason: str, exit_code: int = 0, *messages: str | None) -> Ending:
        return Ending(result, reason, exit_code, tuple(filter(None, messages)), self._ledger.identity.id)


def _exit_code(closing: transitions.Closing, answer: "Answer") -> int:
    if closing.result is Result.ESCALATED:
        return PARKED
    if closing.result is Result.FAILED:
        return AGENT_FAILED if answer.failure else NO_OUTCOME
    return USAGE if answer.lost else 0
