"""The kept record of a sent tick: making it, finding it, and pairing it with today's queries."""

from collections.abc import Sequence

from payloadlint.errors import InputError
from payloadlint.loop.change.digests import digest
from payloadlint.payload.model import Payload
from payloadlint.prompt.briefing import Briefing
from payloadlint.prompt.query_output import Output
from payloadlint.prompt.values import Frame
from payloadlint.store.base import Store
from payloadlint.store.schema import LoopIdentity, Record
from payloadlint.text.cleaning import clean, excerpt
from payloadlint.text.masking import mask
from payloadlint.text.times import local_time

_OUTPUT_FIELDS = ("command", "text", "failed", "cut", "stderr", "status", "failed_command", "waiting")
REPLY_KEPT = 64 * 1024
_STDERR_KEPT = 16 * 1024
# Read past a cut, so that a secret across it is whole when it is masked.
_SLACK = 8192


def record_of(briefing: Briefing, prompt: str) -> Record:
    outputs = [
        {"query": digest(output.query.command)} | {name: getattr(output, name) for name in _OUTPUT_FIELDS}
        for output in briefing.outputs
    ]
    stored = briefing._asdict() | {"frame": briefing.frame._asdict(), "outputs": outputs}
    return Record(briefing.frame.cycle, briefing.frame.now, stored, mask(prompt))


def answered(record: Record, reply: str, stderr: str, cost_usd: float | None, tokens: int | None) -> Record:
    return record._replace(
        reply=end_of(reply, REPLY_KEPT), stderr=end_of(stderr, _STDERR_KEPT), cost_usd=cost_usd, tokens=tokens
    )


def end_of(text: str, length: int) -> str:
    """Return the end of a program's output, cleaned and masked."""
    kept = clean(text[-length - _SLACK :])
    if len(text) <= length:
        return kept
    return "[the start is cut]\n" + kept[max(len(kept) - length, _SLACK // 2 if len(text) > length + _SLACK else 0) :]


def verify_failure_in_short(failure: str) -> str:
    """Put how `verify` failed, and the last line of its output, on one line."""
    reason, *output = failure.split("\n")
    return f"{reason}: {excerpt(output[-1], 200)}" if output else reason


def find_record(store: Store, identity: LoopIdentity, cycle: str = "last", before: float | None = None) -> Record:
    """Return the record of a cycle, or the last one, or the last that started before a time."""
    if cycle != "last" and not (cycle.isascii() and cycle.isdecimal() and len(cycle) < 16):
        raise InputError(f"`{excerpt(cycle)}` is not a cycle; give its number, or `last`")
    kept = store.kept_cycles(identity.id)
    if not kept:
        raise InputError(f"{identity} has no kept record: no tick has been sent since records began, or `keep` is 0")
    for number in kept:
        record = store.record(identity.id, number) if cycle == "last" or int(cycle) == number else None
        if record and (before is None or record.at < before):
            return record
    wanted = f"a tick before {local_time(before)}" if before else f"cycle {cycle}"
    raise InputError(f"{identity} has no record of {wanted}: only sent ticks are kept, and those are {_spans(kept)}")


def _spans(cycles: Sequence[int]) -> str:
    shown = ", ".join(map(str, sorted(cycles[:10])))
    return f"{cycles[-1]} … {shown}" if len(cycles) > 10 else shown


def briefing_from(record: Record, payload: Payload) -> Briefing:
    """Rebuild a tick's briefing. Each of today's queries gets the output of the one that had its command."""
    unused = list(record.briefing["outputs"])
    outputs = []
    for query in payload.running():
        stored = next((one for one in unused if one["query"] == digest(query.command)), None)
        if stored is None:
            raise InputError(
                f"{payload.source.path}:{query.line}: cycle {record.cycle} has no record of the query "
                f"`{excerpt(query.command)}`, so it cannot be replayed"
            )
        unused.remove(stored)
        outputs.append(Output(query, **{name: stored[name] for name in _OUTPUT_FIELDS if name in stored}))
    fields = {name: record.briefing[name] for name in Briefing._fields if name in record.briefing}
    return Briefing(**fields)._replace(frame=Frame(**fields["frame"]), outputs=tuple(outputs))
