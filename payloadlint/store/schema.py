"""What is stored of a loop. These fields are the storage format: add one with a default, and never rename one."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, NamedTuple


class Result(StrEnum):
    """The word that the log gives a tick."""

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
    """What the agent says that it did in a tick."""

    word: str
    detail: str
    recheck: float | None = None


class PendingTick(NamedTuple):
    """A tick that is waiting for its agent, or for `verify`."""

    cycle: int
    started: float
    deadline: float
    log_number: int
    owner: tuple[int, str]  # our process
    agent: tuple[int, str] | None = None  # None until it has started, and behind `render`
    counts: bool = True  # it moves the counters
    escalating: bool = False  # the loop parks after it
    resumed: bool = False  # the loop was resumed while it ran
    outcome: Outcome | None = None  # from `payloadlint outcome`
    verifying: bool = False  # it waits for `verify`, so a kill now fails no tick
    answers_shown: int = 0  # how many of the owner's answers its prompt holds
    killed_by_owner: bool = False


class RememberedOutcome(NamedTuple):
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


class BatchItem(NamedTuple):
    """An item of a query with `batch=`."""

    id: str
    key: str
    cause: str = "failing"  # why it is set aside, if it is: `failing`, or its tick was `escalated` or `denied`


class Escalation(NamedTuple):
    """Something that the agent asked a person for."""

    at: float
    text: str
    told: bool = False  # it is in a notice


class Verification(NamedTuple):
    """How the `verify` command has gone."""

    due: bool = False  # an agent has been called since it last ran
    failure: str | None = None  # how it last failed, and then the end of its output; None if it passed
    failures: int = 0  # in a row
    has_passed: bool = False


class Notice(NamedTuple):
    """A message for the loop's owner that has not been delivered yet."""

    number: int
    at: float
    event: str
    facts: Mapping[str, Any]  # the values for notice.j2


class Loop(NamedTuple):
    """The state of one loop, which every tick reads and writes."""

    # From the payload and the command line, for the commands that read neither.
    kind: str = "task"
    park_threshold: int = 0
    can_stall: bool = False  # it parks when it makes no progress
    timeout: float = 1200
    stop_after: int | None = None
    every: float | None = None  # the interval of the `run --every` that last ticked it
    text: str = ""  # the text's digest, by which a moved file is known
    checked: str | None = None  # digest of the text and settings that passed the linter and completed a tick

    cycle: int = 0
    clock: float = 0  # the latest time that this loop has seen
    rewound: float = 0  # how far the clock has stepped back in all
    clock_stepped_back: bool = False  # since the last complete tick
    recent_ticks: tuple[float, ...] = ()  # when the last three started, in steady time
    last_action: float | None = None
    last_dispatch: float | None = None
    last_complete_cycle: int = 0
    last_counted: bool = True  # the last complete tick moved the counters
    awaited_log_number: int | None = None  # a complete tick whose outcome may still be recorded
    no_change: int = 0
    no_push: int = 0
    has_baseline: bool = False  # `progress` has been read once
    seen: str | None = None  # digest of the text and the watched output at the last complete tick
    owed: str | None = None  # why the next tick is sent even if nothing has changed
    recheck_at: float | None = None
    pending: PendingTick | None = None
    busy_since: float | None = None

    parked_by_hand: bool = False
    parked: str | None = None  # why it parked by itself: `stall` or `agent`
    parked_at: float = 0
    parked_sends: tuple[float, ...] = ()
    done: str | None = None  # what `until` printed, or the agent's stop word
    stop_word: str | None = None  # the agent has said this, which finishes the loop once `verify` passes
    verification: Verification = Verification()
    claim: str = ""  # the agent's last outcome
    outcomes: tuple[RememberedOutcome, ...] = ()
    escalations: tuple[Escalation, ...] = ()  # since the last `resume`
    earlier_escalations: int = 0  # how many more there were, which have been told
    answers: tuple[str, ...] = ()  # the owner's, until a tick that showed them completes
    stuck: tuple[StuckItem, ...] = ()
    set_aside: tuple[BatchItem, ...] = ()  # left out until `resume`
    removed: int = 0  # how many open items have left a checklist without being ticked
    denied: tuple[str, ...] = ()  # the tool calls that the agent's client refused
    held: str = ""  # why the last tick was held
    doubt: str = ""  # why a queue that printed nothing was not taken for empty

    failures: int = 0  # in a row, of any kind
    agent_failures: int = 0
    failed_at: float = 0
    error: str = ""
    interrupted: bool = False  # an agent was cut short since the last complete tick
    failed_replies: tuple[str, ...] = ()  # how the replies of failed ticks ended, since then

    notices: tuple[Notice, ...] = ()  # oldest first
    notices_made: int = 0
    notify_error: str = ""  # why the last delivery failed
    notified: Mapping[str, float] = {}  # when a notice was last made on each topic
    stuck_untold: tuple[StuckItem, ...] = ()

    sends: tuple[float, ...] = ()  # in the last day
    spending: tuple[Spending, ...] = ()  # likewise
    cost_unreported: bool = False  # by the last agent that succeeded
    calls: int = 0
    calls_since_resume: int = 0
    calls_saved: int = 0

    @property
    def steady_time(self) -> float:
        """The time by a clock that never steps back, for the times of items, which are too many to move."""
        return self.clock + self.rewound


Fields = dict[str, Any]


class ItemTrouble(NamedTuple):
    """The evidence that an item of a batch query is what makes ticks fail."""

    failures: int = 0  # how many failed ticks held it
    failed_alone: bool = False
    others_worked: bool = False  # a tick has completed since it last failed alone, and none has failed without it
    strikes: int = 0  # how often it then failed alone


class Memory(NamedTuple):
    """The bulky part of a loop's state, which only a tick that holds the lock reads or writes."""

    snapshot: Mapping[str, str] | None = None  # each query's watched output at the last complete tick
    shown_items: Mapping[str, Mapping[str, Fields]] = {}  # each query's items at the last complete tick
    items: Mapping[str, Mapping[str, tuple[float, Fields]]] = {}  # as last read, and since when
    progress: tuple[str, ...] = ()  # digests of the ids seen, oldest first
    cursor: str = ""
    places: Mapping[str, tuple[float, float]] = {}  # the last-… times of the queries that lag behind the loop
    handled: tuple[str, ...] = ()  # the ids of the batch queries' handled items, oldest first
    troubles: Mapping[str, ItemTrouble] = {}  # by the item's id
    failed_alone: str = ""  # the item that the last tick held by itself, if that tick failed
    checklists: Mapping[str, Mapping[str, bool]] = {}  # each file's items as last read, and whether they were ticked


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
    progress: int | None = None  # how many new ids it found
    verified: bool | None = None  # None if `verify` did not run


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
    verify_failure: str | None = None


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
