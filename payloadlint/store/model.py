"""What is stored of a loop. These fields are the storage format: add one with a default, and never rename one."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple


class Result(StrEnum):
    SENT = "sent"
    ESCALATED = "escalated"
    FAILED = "failed"
    UNCHANGED = "unchanged"
    EMPTY = "empty"
    HELD = "held"
    PARKED = "parked"
    DONE = "done"
    BUSY = "busy"
    RUNNING = "running"  # sent, and not yet ended


class Outcome(NamedTuple):
    word: str
    detail: str
    recheck: float | None = None


class PendingTick(NamedTuple):
    """A tick that has been sent and has not ended."""

    cycle: int
    started: float
    deadline: float
    log_number: int
    owner: tuple[int, str]  # our process
    agent: tuple[int, str] | None = None  # None until it has started, and behind `render`
    counts: bool = True  # towards the counters
    escalating: bool = False
    resumed: bool = False  # by hand, while it ran
    outcome: Outcome | None = None  # from `payloadlint outcome`


class Remembered(NamedTuple):
    at: float
    outcome: str
    doubt: str = ""  # why it may not have happened


class Spending(NamedTuple):
    at: float
    cost_usd: float | None
    tokens: int | None


class StuckItem(NamedTuple):
    query: str
    key: str
    since: float  # in steady time


class Loop(NamedTuple):
    # From the payload, for the commands that do not read it.
    kind: str = "task"
    park_threshold: int = 0
    timeout: float = 1200
    text: str = ""  # its digest, by which a moved file is known
    checked: str | None = None  # digest of the text and settings that passed the linter and completed a tick

    cycle: int = 0
    clock: float = 0  # the latest time that this loop has seen
    rewound: float = 0  # how far the clock has stepped back in all
    clock_stepped_back: bool = False  # since the last complete tick
    last_action: float | None = None
    last_dispatch: float | None = None
    last_complete_cycle: int = 0
    last_counted: bool = True  # the last complete tick moved the counters
    awaited_log_number: int | None = None  # a complete tick whose outcome may still be recorded
    no_change: int = 0
    no_push: int = 0
    has_baseline: bool = False
    seen: str | None = None  # digest of the text and the watched output
    owed: str | None = None  # why a send is owed
    recheck_at: float | None = None
    pending: PendingTick | None = None
    interrupted: bool = False
    busy_since: float | None = None

    parked_by_hand: bool = False
    parked: str | None = None  # by itself: `stall` or `agent`
    parked_at: float = 0
    parked_sends: tuple[float, ...] = ()
    done: str | None = None  # what `until` printed
    claim: str = ""  # the agent's last outcome
    outcomes: tuple[Remembered, ...] = ()
    situation: str = ""  # digest of what the agent was last shown
    escalated_in: str | None = None  # the situation in which it last escalated
    stuck: tuple[StuckItem, ...] = ()
    denied: tuple[str, ...] = ()  # the tool calls that the agent's client refused when it last ran
    doubt: str = ""  # why a queue that printed nothing was not taken for empty

    failures: int = 0  # in a row, of any kind
    agent_failures: int = 0
    failed_at: float = 0
    error: str = ""

    notified: Mapping[str, float] = {}  # when a notice last went out on each topic
    escalation_untold: bool = False
    escalation: str = ""  # the agent's words
    recovery_untold: bool = False
    stuck_untold: tuple[StuckItem, ...] = ()

    sends: tuple[float, ...] = ()  # in the last day
    spending: tuple[Spending, ...] = ()  # likewise
    cost_unreported: bool = False  # by the last agent that succeeded
    calls: int = 0
    calls_saved: int = 0

    @property
    def steady_time(self) -> float:
        """A clock that never steps back, for the times of items, which are too many to move."""
        return self.clock + self.rewound


Fields = dict[str, Any]


class Memory(NamedTuple):
    """The bulky part of a loop's state, which only a tick that holds the lock reads or writes."""

    snapshot: Mapping[str, str] | None = None  # each query's watched output at the last complete tick
    shown_items: Mapping[str, Mapping[str, Fields]] = {}  # each query's items at the last complete tick
    items: Mapping[str, Mapping[str, tuple[float, Fields]]] = {}  # as last read, and since when
    progress: tuple[str, ...] = ()  # digests of the ids seen, oldest first
    cursor: str = ""
    places: Mapping[str, tuple[float, float]] = {}  # the last-… times of the queries that lag behind the loop


class LoggedTick(NamedTuple):
    at: float
    cycle: int
    result: Result
    reason: str
    outcome: str | None = None
    detail: str | None = None
    query_seconds: float | None = None
    agent_seconds: float | None = None
    cost_usd: float | None = None
    tokens: int | None = None
    denied: tuple[str, ...] = ()


class Record(NamedTuple):
    """What a sent tick showed the agent, and what came back."""

    cycle: int
    at: float
    briefing: Mapping[str, Any]  # all that the prompt was made from, but the payload's text
    prompt: str
    reply: str | None = None  # None behind `render`, and until the agent has ended
    stderr: str | None = None
    cost_usd: float | None = None
    tokens: int | None = None


class LoopIdentity(NamedTuple):
    """What people know a loop by. Secrets in it are masked."""

    id: str
    path: str
    key: str | None
    values: Mapping[str, str]
    arguments: tuple[str, ...]
    name: str | None = None
    given_path: str = ""  # with no links resolved
    machine: str = ""

    def __str__(self) -> str:
        parts = [f"key {self.key}"] if self.key else []
        parts += [f"{name}={value}" for name, value in self.values.items()] + list(self.arguments)
        return (self.name or self.path) + (f" ({', '.join(parts)})" if parts else "")
