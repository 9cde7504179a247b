"""The queue of notices. Each is kept until it has been delivered, and the queue says so if it ever drops one."""

from enum import StrEnum

from payloadlint.store.schema import Loop, Notice

_MOST_NOTICES = 200
_MOST_REPLIES = 50


class Event(StrEnum):
    """What a notice is about. `notify` gets it as PAYLOADLINT_EVENT."""

    STALL = "stall"
    AGENT = "agent"
    STUCK = "stuck"
    SET_ASIDE = "set-aside"
    REMOVED = "removed"
    FAILING = "failing"
    UNVERIFIED = "unverified"
    RECOVERED = "recovered"
    DENIED = "denied"
    MAX_SENDS = "max-sends"
    MAX_COST = "max-cost"
    STOP_AFTER = "stop-after"
    DONE = "done"
    REPLY = "reply"
    DROPPED = "dropped"
    STATE = "state"


def add(loop: Loop, event: Event, **facts: object) -> Loop:
    """Queue a notice. Replies have a limit of their own, so that they never push out another notice."""
    notice = Notice(loop.notices_made + 1, loop.clock, event, facts)
    loop = loop._replace(notices=(*loop.notices, notice), notices_made=notice.number)
    is_reply = event is Event.REPLY
    alike = [one for one in loop.notices if (one.event == Event.REPLY) == is_reply and one.event != Event.DROPPED]
    if len(alike) <= (_MOST_REPLIES if is_reply else _MOST_NOTICES):
        return loop
    return _drop(loop, next((one for one in alike if not one.facts.get("escalations")), alike[0]))


def _drop(loop: Loop, notice: Notice) -> Loop:
    count = 1 + sum(one.facts["dropped"] for one in loop.notices if one.event == Event.DROPPED)
    kept = [one for one in loop.notices if one.event != Event.DROPPED and one.number != notice.number]
    apology = Notice(loop.notices_made + 1, loop.clock, Event.DROPPED, {"dropped": count})
    return loop._replace(notices=(apology, *kept), notices_made=apology.number)


def add_to_latest_reply(loop: Loop, since: float, **facts: object) -> Loop:
    """Add facts to a reply that was queued from this time on, if it still waits."""
    notices = [
        one._replace(facts={**one.facts, **facts}) if one.event == Event.REPLY and one.at >= since else one
        for one in loop.notices
    ]
    return loop._replace(notices=tuple(notices))


def next_to_deliver(loop: Loop) -> Notice | None:
    """Return the oldest notice. Replies wait until no other is left."""
    return min(loop.notices, key=lambda notice: notice.event == Event.REPLY, default=None)


def mark_delivered(loop: Loop, notice: Notice) -> Loop:
    return loop._replace(notices=tuple(one for one in loop.notices if one.number != notice.number), notify_error="")


def mark_undelivered(loop: Loop, error: str) -> Loop:
    return loop._replace(notify_error=error if loop.notices else "")
