"""The last-… times that each query asks from. One moves on only with a query that succeeded."""

from collections.abc import Iterable, Mapping

from payloadlint.loop.change.digests import digest
from payloadlint.payload.model import Query
from payloadlint.prompt.query_output import Output
from payloadlint.prompt.values import Frame
from payloadlint.store.schema import Loop
from payloadlint.text.times import DAY

# The last action and the last dispatch, in the loop's steady time, for each query that lags behind the loop.
Places = Mapping[str, tuple[float, float]]


def frame_for(query: Query, frame: Frame, loop: Loop, places: Places) -> Frame:
    """The frame whose times fill this query."""
    last_action, last_dispatch = _place_of(query, frame, loop, places)
    return frame._replace(last_action=last_action - loop.rewound, last_dispatch=last_dispatch - loop.rewound)


def places_kept(unfinished: Iterable[Output], frame: Frame, loop: Loop, places: Places) -> Places:
    """The places after a complete tick: these queries ask from the same times again, and all others move on."""
    return {_name(one.query): _place_of(one.query, frame, loop, places) for one in unfinished if one.since_last}


def _place_of(query: Query, frame: Frame, loop: Loop, places: Places) -> tuple[float, float]:
    """A time that has not happened yet is a day ago.

    After the clock has stepped back, nobody knows when the last tick really ran. A day more is asked for, since
    showing an event twice does less harm than losing it.
    """
    never = frame.now - DAY
    own = (frame.last_action or never) + loop.rewound, (frame.last_dispatch or never) + loop.rewound
    last_action, last_dispatch = places.get(_name(query), own)
    margin = DAY if loop.clock_stepped_back else 0
    return last_action - margin, last_dispatch - margin


def _name(query: Query) -> str:
    return query.options.name or digest(query.command)
