"""Dry runs and replays. Neither starts an agent, runs `verify` or changes any state."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from payloadlint.agents.command import why_it_cannot_start
from payloadlint.errors import AGENT_FAILED, InputError
from payloadlint.loop import control, lineage, records
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.policy import closing, interventions, sending, transitions
from payloadlint.loop.policy.sending import Ending, TickOptions
from payloadlint.loop.request import LoadedPayload, Request
from payloadlint.loop.tick.gathering import gather
from payloadlint.loop.tick.planning import plan_tick
from payloadlint.loop.tick.prompting import prompt_for
from payloadlint.loop.tick.stages import prepare
from payloadlint.store import location
from payloadlint.store.base import Access, Store
from payloadlint.store.opening import open_store
from payloadlint.store.schema import Loop, Result
from payloadlint.system import context
from payloadlint.text.masking import mask


class Rehearsal(NamedTuple):
    ending: Ending
    loop_id: str
    prompt: str = ""


def rehearse(
    request: Request,
    environment: Mapping[str, str],
    options: TickOptions,
    agent: Sequence[str] = (),
    as_loop: str | None = None,
) -> Rehearsal:
    """Run the queries, and work out what a tick would do. `as_loop` names the loop whose state a draft borrows."""
    with open_store(Access.READ) as store:
        if as_loop is None:
            loaded = request.load()
            ledger, loop = _own_loop(store, loaded)
        else:
            ledger = Ledger(store, control.one_loop(store, as_loop))
            loaded = request.with_values_of(ledger.identity).load()
            if loaded.payload and not (loaded.payload.has_frame or loaded.payload.queries):
                # Its name does not show that a draft is a plain prompt, as the loop's own name or flags did.
                loaded = loaded.request._replace(flags={**request.flags, "host": "verbatim"}).load()
            # A loop is often parked so that its payload can be edited.
            loop = interventions.unpark(interventions.reopen(ledger.loop))
        payload, loop_id = loaded.require_payload(), ledger.identity.id if as_loop else loaded.identity.id
        context.refuse_recursion(loop_id, request.path)
        if loop.done is not None:
            return Rehearsal(Ending(Result.DONE, transitions.why_done(loop)), loop_id)
        if not (loop.pending and store.is_running(ledger.identity.id, loop.pending)):
            loop = closing.abandon(loop)
        elif not options.render_only and as_loop is None:
            return Rehearsal(Ending(Result.BUSY, "another tick is running"), loop_id)
        memory = ledger.memory()
        with location.scratch_folder(loop_id) as scratch:
            surroundings = prepare(loaded, ledger, memory, environment, scratch, dry_run=True)
            gathered = gather(payload, surroundings, memory.cursor, lambda: not sending.what_the_agent_must_hear(loop))
    plan = plan_tick(payload, loop, memory, gathered, loop.clock, options)
    if plan.briefing is None:
        proviso = ", if `verify` passes" if gathered.finished and payload.settings.verify else ""
        return Rehearsal(plan.ending._replace(reason=plan.ending.reason + proviso), loop_id)
    prompt = prompt_for(loaded.request, payload, loop_id, plan.briefing, agent)
    obstacle = why_it_cannot_start(agent, prompt, payload.cwd)
    return Rehearsal(Ending(Result.FAILED, obstacle, AGENT_FAILED) if obstacle else plan.ending, loop_id, mask(prompt))


def replay(request: Request, cycle: str) -> str:
    """Return the prompt for today's text, with all else as it was in that tick. Nothing runs."""
    loaded = request.load()
    payload = loaded.require_payload()
    with open_store(Access.READ) as store:
        ledger, _ = _own_loop(store, loaded)
        if ledger.is_new:
            raise InputError(f"{loaded.identity} has had no tick; give the same --set, --key and --arg as its ticks")
        record = records.find_record(store, ledger.identity, cycle)
    return mask(prompt_for(request, payload, loaded.identity.id, records.briefing_from(record, payload)))


def _own_loop(store: Store, loaded: LoadedPayload) -> tuple[Ledger, Loop]:
    """Find the loop that a real tick would continue, and its state as that tick would take it over."""
    predecessor = lineage.predecessor(store, loaded)
    ledger = Ledger(store, predecessor or loaded.identity)
    earlier = predecessor or lineage.last_identity(store, loaded)
    return ledger, lineage.as_continued(ledger.loop, earlier, loaded) if earlier else ledger.loop
