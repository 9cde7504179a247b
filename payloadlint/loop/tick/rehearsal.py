"""Dry runs and replays. Neither starts an agent or changes any state."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from payloadlint.agents.command import why_it_cannot_start
from payloadlint.errors import InputError
from payloadlint.loop import lineage, records
from payloadlint.loop.ledger import Ledger
from payloadlint.loop.policy import transitions
from payloadlint.loop.policy.sending import Decision, TickOptions
from payloadlint.loop.request import LoadedPayload, Request
from payloadlint.loop.tick.planning import plan_tick, why_done
from payloadlint.loop.tick.prompting import prompt_for
from payloadlint.loop.tick.stages import load_inputs
from payloadlint.store import location
from payloadlint.store.base import Access, Store
from payloadlint.store.model import Result
from payloadlint.store.opening import open_store
from payloadlint.system import context


class Rehearsal(NamedTuple):
    decision: Decision
    loop_id: str
    prompt: str = ""


def rehearse(
    request: Request, environment: Mapping[str, str], options: TickOptions, agent: Sequence[str] = ()
) -> Rehearsal:
    loaded = request.load()
    payload, loop_id = loaded.require_payload(), loaded.identity.id
    context.refuse_recursion(loop_id, request.path)
    with open_store(Access.READ) as store, location.scratch_folder(loop_id) as scratch:
        ledger = _ledger(store, loaded)
        is_own = ledger.identity.id == loop_id
        earlier = lineage.last_identity(store, loaded) if is_own else ledger.identity
        loop = lineage.as_continued(ledger.loop, earlier, loaded) if earlier else ledger.loop
        if loop.done is not None:
            return Rehearsal(Decision(Result.DONE, why_done(loop.done)), loop_id)
        if loop.pending and store.is_running(ledger.identity.id, loop.pending):
            if not options.render_only:
                return Rehearsal(Decision(Result.BUSY, "another tick is running"), loop_id)
        else:
            loop = transitions.settle_killed(loop)
        inputs = load_inputs(loaded, ledger, environment, scratch, dry_run=True)
    plan = plan_tick(payload, loop, inputs.memory, inputs.gathered, loop.clock, options)
    prompt = prompt_for(request, payload, loop_id, plan.briefing, agent) if plan.briefing else ""
    if prompt and (obstacle := why_it_cannot_start(agent, prompt, payload.cwd)):
        return Rehearsal(Decision(Result.FAILED, obstacle), loop_id, prompt)
    return Rehearsal(plan.decision, loop_id, prompt)


def replay(request: Request, cycle: str) -> str:
    """Today's text, with all else as it was in that tick. Nothing runs."""
    loaded = request.load()
    payload = loaded.require_payload()
    with open_store(Access.READ) as store:
        ledger = _ledger(store, loaded)
        if ledger.is_new:
            raise InputError(f"{loaded.identity} has had no tick; give the same --set, --key and --arg as its ticks")
        record = records.find_record(store, ledger.identity, cycle)
    return prompt_for(request, payload, loaded.identity.id, records.briefing_from(record, payload))


def _ledger(store: Store, loaded: LoadedPayload) -> Ledger:
    return Ledger(store, lineage.predecessor(store, loaded) or loaded.identity)
