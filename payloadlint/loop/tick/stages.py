"""One tick under its lock. It flows one way: run the queries, decide, write the prompt, call the agent, verify."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from payloadlint.agents.command import why_it_cannot_start
from payloadlint.errors import AGENT_FAILED, INTERRUPTED, UNVERIFIED, USAGE, Interrupted
from payloadlint.loop import records
from payloadlint.loop.change import places
from payloadlint.loop.change.digests import digest
from payloadlint.loop.ledger import Ledger, LogEntry
from payloadlint.loop.policy import closing, notices, transitions
from payloadlint.loop.policy.closing import AgentReport
from payloadlint.loop.policy.sending import Ending, TickOptions
from payloadlint.loop.request import LoadedPayload, fingerprint, require_no_errors
from payloadlint.loop.tick.gathering import Gathered, RunContext, gather
from payloadlint.loop.tick.planning import Plan, frame_of, plan_tick
from payloadlint.loop.tick.prompting import prompt_for, search_path_for_agent
from payloadlint.store import location
from payloadlint.store.schema import LoggedTick, Memory, PendingTick, Result, Spending
from payloadlint.system import context, liveness, signals
from payloadlint.text.cleaning import clean

if TYPE_CHECKING:
    from payloadlint.agents.calling import Answer
    from payloadlint.agents.lifetime import Launch

_ERROR_KEPT = 1000
# Is told the cycle, and what the tick now waits for: `queries`, `agent` or `verify`.
Announce = Callable[[int, str], None]


def prepare(
    loaded: LoadedPayload, ledger: Ledger, memory: Memory, base: Mapping[str, str], scratch: str, dry_run: bool
) -> RunContext:
    """Lint the payload, and work out what its commands run with. A dry run does this too."""
    payload, loop = loaded.require_payload(), ledger.loop
    if loaded.request.check:
        require_no_errors(payload, loop.checked)
    frame = frame_of(loop, payload.settings, loop.clock)._replace(cycle=loop.cycle + 1)
    frames = {query: places.frame_for(query, frame, loop, memory.places) for query in payload.running()}
    tick = context.TickContext(ledger.identity.id, frame.cycle, dry_run)
    environment = {**base, **context.for_children(tick, payload.settings), **location.for_children(scratch)}
    return RunContext(loaded.request.values_for(payload, frame)._replace(query_frames=frames), environment, scratch)


class Tick:
    """The stages of one tick. Each commits what it did, so that a kill between two of them loses nothing."""

    # Each of these is set by one stage, for those that follow.
    _run_context: RunContext
    _plan: Plan
    _prompt: str
    _was_killed_by_owner: bool

    def __init__(
        self, loaded: LoadedPayload, ledger: Ledger, scratch: str, options: TickOptions, announce: Announce
    ) -> None:
        self._loaded = loaded
        self._ledger = ledger
        self._scratch = scratch
        self._options = options
        self._announce = announce
        self._steady_start = ledger.loop.steady_time
        self._is_noted = False
        self._verified: bool | None = None
        self.entry = LogEntry(ledger, loaded.settings.keep)
        self.messages: list[str] = []  # for stderr

    @property
    def _started(self) -> float:
        """When the tick started, by the clock as it is now, which may have stepped back since."""
        return self._steady_start - self._ledger.loop.rewound

    def render(self, deliver: Callable[[str], None]) -> Ending:
        ending = self._open(())
        if ending.result is not Result.SENT:
            return ending
        deliver(self._prompt)
        with self._change():
            self._close(AgentReport())
        return ending

    def run(self, agent: Sequence[str]) -> Ending:
        ending = self._open(agent)
        if ending.result is Result.FAILED:
            self.messages.append(ending.reason)
        if ending.result is not Result.SENT:
            return ending
        ending = self._conclude(self._ask(agent))
        signals.check()
        if self._ledger.loop.verification.due and not self._was_killed_by_owner:
            self._verify()
        if self._ledger.loop.done is not None:
            ending = Ending(Result.DONE, transitions.why_done(self._ledger.loop), 0, ending.outcome)
            with self._change():
                self.entry.amend(result=ending.result, reason=ending.reason, progress=self._plan.new_ids + 1)
        if self._verified is False and (failure := self._ledger.loop.verification.failure):
            self.messages.append(f"`verify` failed: {records.verify_failure_in_short(failure)}")
            return ending._replace(exit_code=ending.exit_code or UNVERIFIED)
        return ending

    def record_failure(self, error: BaseException) -> None:
        """Record a tick that an exception ended."""
        ledger, payload = self._ledger, self._loaded.payload
        reason = INTERRUPTED if isinstance(error, Interrupted) else clean(str(error))[:_ERROR_KEPT]
        with self._change():
            if pending := ledger.loop.pending:
                if not pending.verifying:
                    self.entry.amend(result=Result.FAILED, reason=reason)
                ledger.loop = closing.abandon(ledger.loop, reason, may_have_acted=pending.agent is not None)
            elif not self.entry.logged:
                self._log(Ending(Result.FAILED, reason))
                ledger.loop = transitions.fail(ledger.loop, reason)
                if payload:
                    text_digest = digest(payload.source.text)
                    ledger.loop = transitions.configure(ledger.loop, payload.kind, payload.settings, text_digest)

    def _open(self, agent: Sequence[str]) -> Ending:
        """Do all that comes before the prompt is handed over. Unless the result is `sent`, the tick is over."""
        if ending := self._stay_done():
            return ending
        ledger, payload = self._ledger, self._loaded.require_payload()
        memory = ledger.memory()
        self._run_context = prepare(self._loaded, ledger, memory, os.environ, self._scratch, dry_run=False)
        if ledger.is_new:
            with self._change():  # stored from now on, so that `park --all` finds it
                pass
        # The last tick was killed before it could verify, or its agent ran behind `render`.
        if ledger.loop.verification.due and payload.settings.verify and not ledger.loop.parked_by_hand:
            self._verify()
            if ending := self._stay_done():
                return ending
        self._announce(ledger.loop.cycle + 1, "queries")
        return self._decide(memory, gather(payload, self._run_context, memory.cursor, self._may_finish), agent)

    def _stay_done(self) -> Ending | None:
        ledger = self._ledger
        if ledger.loop.done is None:
            return None
        with self._change():
            if (evidence := ledger.loop.done) is None:  # it was resumed just now
                return None
            ledger.loop = transitions.finish(ledger.loop, evidence)
            ending = Ending(Result.DONE, transitions.why_done(ledger.loop))
            self._log(ending)
        return ending

    def _may_finish(self) -> bool:
        """Whether a yes from `until` stands. The owner's answer is sent first, and no parked loop runs `verify`."""
        if self._ledger.loop.answers:
            return False
        if self._loaded.settings.verify and self._verified is None and not self._ledger.loop.parked_by_hand:
            self._verify()
        return not self._loaded.settings.verify or bool(self._verified)

    def _decide(self, memory: Memory, gathered: Gathered, agent: Sequence[str]) -> Ending:
        """Commit a skip, or the intent to send. It is one transaction, so `park` or `resume` cannot come between."""
        ledger, payload = self._ledger, self._loaded.require_payload()
        with self._change():
            self._plan = plan = plan_tick(payload, ledger.loop, memory, gathered, self._started, self._options)
            found: dict[str, Any] = {"query_seconds": round(gathered.seconds, 3), "progress": plan.new_ids or None}
            ledger.loop = plan.loop
            if plan.memory != memory:
                ledger.save_memory(plan.memory)
            if plan.briefing is None:
                # The work that finishes a loop is progress too, though `progress` is not read any more.
                self._log(plan.ending, **found | ({"progress": 1} if gathered.finished else {}))
                ledger.loop = transitions.pass_over(ledger.loop, plan.ending)
                return plan.ending
            self._prompt = prompt_for(self._loaded.request, payload, ledger.identity.id, plan.briefing, agent)
            if obstacle := why_it_cannot_start(agent, self._prompt, payload.cwd):
                self._log(ending := Ending(Result.FAILED, obstacle, AGENT_FAILED), **found)
                ledger.loop = closing.fail_agent(ledger.loop, obstacle, self._started)
                return ending
            self._log(Ending(Result.RUNNING, plan.ending.reason), **found)
            self.entry.keep(records.record_of(plan.briefing, self._prompt))
            ledger.loop = transitions.begin(ledger.loop, self._pending(), plan.counts, payload.settings, self._options)
        return plan.ending

    def _ask(self, agent: Sequence[str]) -> "Answer":
        from payloadlint.agents.calling import ask

        self._announce(self._ledger.loop.cycle, "agent")
        environment = {**self._run_context.environment, "PATH": search_path_for_agent()}
        return ask(self._launch(agent, environment), self._prompt, self._scratch)

    def _conclude(self, answer: "Answer") -> Ending:
        """Commit what the agent did, before `verify` runs, so that a kill there never repeats its work."""
        from payloadlint.loop.outcome import report_of

        ledger, reply, payload = self._ledger, answer.reply, self._loaded.require_payload()
        report = report_of(answer, self._prompt, payload.kind == "monitor", payload.settings.stop_on)
        usage: dict[str, Any] = {"cost_usd": reply.cost_usd, "tokens": reply.tokens}
        # Notices wait for `verify`, which may yet finish a loop that has just parked.
        with ledger.change() if payload.settings.verify else self._change():
            ledger.loop = closing.account(ledger.loop, Spending(self._started, **usage), succeeded=not answer.failure)
            self.entry.keep(records.answered(self.entry.record, reply.text, answer.stderr, **usage))
            ending = self._close(report, **usage, agent_seconds=round(answer.seconds, 3), denied=reply.denied)
            if self._is_complete and payload.settings.notify_replies:
                ledger.loop = closing.forward_reply(ledger.loop, report, ending)
            # A tick whose reply was lost stays complete, since sending it again would repeat what the agent did.
            if self._is_complete and answer.lost:
                self.entry.amend(reason=answer.lost)
        if reply.denied:
            self.messages.append(f"the agent was denied tool calls: {', '.join(reply.denied)}")
        if message := answer.lost if self._is_complete else ending.reason:
            self.messages.append(message)
        reason = ending.reason or (ledger.loop.claim if ending.exit_code else self._plan.ending.reason)
        return ending._replace(reason=reason, exit_code=ending.exit_code or (USAGE if answer.lost else 0))

    def _close(self, report: AgentReport, **logged: Any) -> Ending:
        ledger = self._ledger
        self._was_killed_by_owner = bool(ledger.loop.pending and ledger.loop.pending.killed_by_owner)
        ledger.loop, ending = closing.close(ledger.loop, self._plan.observation, report)
        if self._is_complete:
            is_unhandled = closing.why_batch_is_unhandled(ending.outcome, report)
            ledger.save_memory(self._plan.memory_if_unhandled if is_unhandled else self._plan.memory_once_complete)
            if self._loaded.request.check:
                ledger.loop = closing.mark_checked(ledger.loop, fingerprint(self._loaded.require_payload()))
        if ending.reason:
            logged["reason"] = ending.reason
        if ending.outcome:
            logged |= {"outcome": ending.outcome.word, "detail": ending.outcome.detail}
        self.entry.amend(result=ending.result, **logged)
        return ending

    @property
    def _is_complete(self) -> bool:
        return self._ledger.loop.last_complete_cycle == self._plan.loop.cycle

    def _verify(self) -> None:
        from payloadlint.loop.tick.verifying import why_verify_fails

        ledger = self._ledger
        self._announce(self._run_context.values.frame.cycle, "verify")
        with ledger.change():
            ledger.loop = closing.begin_verifying(ledger.loop, self._pending())
        failure = why_verify_fails(self._loaded.require_payload(), self._run_context)
        self._verified = failure is None
        with self._change() if self.entry.logged else ledger.change():
            ledger.loop = closing.end_verifying(ledger.loop, failure)
            if self.entry.logged:
                self.entry.amend(verified=self._verified)
                self.entry.keep(self.entry.record._replace(verify_failure=failure))

    def _launch(self, command: Sequence[str], environment: Mapping[str, str]) -> "Launch":
        """Describe the agent's process. It is recorded before it starts, so that a later tick can find it."""
        from payloadlint.agents.lifetime import Launch

        ledger, payload = self._ledger, self._loaded.require_payload()

        def before_start(process: liveness.ProcessId) -> None:
            with ledger.change():
                ledger.loop = transitions.agent_started(ledger.loop, process, payload.settings.timeout)

        def reason_to_end() -> str | None:
            was_killed = ledger.loop.pending and ledger.loop.pending.killed_by_owner
            return "`park --kill` came as it started" if was_killed else ledger.store.lock_trouble()

        return Launch(command, payload.cwd, environment, payload.settings.timeout, before_start, reason_to_end)

    def _pending(self) -> PendingTick:
        loop = self._ledger.loop
        deadline = loop.clock + self._loaded.settings.timeout
        return PendingTick(loop.cycle, self._started, deadline, self.entry.number, liveness.identify(os.getpid()))

    @contextlib.contextmanager
    def _change(self) -> Iterator[None]:
        """Change the loop, and in the same transaction queue the notices that this calls for."""
        ledger = self._ledger
        with ledger.change():
            if not self._is_noted:
                ledger.loop = transitions.note_tick(ledger.loop, self._steady_start, self._options.every)
            yield
            if ledger.loop.pending is None:
                ledger.loop = notices.queue_due(ledger.loop, self._loaded.settings)
        self._is_noted = True

    def _log(self, ending: Ending, **fields: Any) -> None:
        cycle = self._ledger.loop.cycle
        self.entry.begin(
            LoggedTick(self._started, cycle, ending.result, ending.reason, verified=self._verified, **fields)
        )
