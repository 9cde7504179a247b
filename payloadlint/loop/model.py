"""A loop's stored state. These field names are the storage format: add fields with defaults, and never rename one."""

from collections.abc import Mapping
from typing import NamedTuple


class PendingTick(NamedTuple):
    """A tick that has been sent and has not ended."""

    cycle: int
    started: float
    deadline: float
    entry: int  # its row in the journal
    owner: tuple[int, str]  # our process
    agent: tuple[int, str] | None  # None behind `render`
    counts: bool = True  # towards the counters
    escalating: bool = False
    resumed: bool = False  # by hand, while it ran
    outcome: tuple[str, str, float | None] | None = None  # from `payloadlint outcome`


class Loop(NamedTuple):
    kind: str = "task"
    park_threshold: int = 0
    checked: str | None = None  # digest of the text and settings that passed the linter and completed a tick
    cycle: int = 0
    clock: float = 0  # the latest time that this loop has seen
    last_action: float | None = None
    last_dispatch: float | None = None
    last_complete_cycle: int = 0
    awaited_entry: int | None = None  # a complete tick whose outcome may still be recorded
    no_change: int = 0
    no_push: int = 0
    has_baseline: bool = False
    seen: str | None = None  # digest of the text and the watched output
    owed: str | None = None  # why a send is owed
    recheck_at: float | None = None
    sends: tuple[float, ...] = ()  # in the last day
    parked_by_hand: bool = False
    parked: str | None = None  # by itself: `stall` or `agent`
    parked_at: float = 0
    parked_sends: tuple[float, ...] = ()
    claim: str = ""  # the agent's last outcome
    situation: str = ""  # digest of what the agent was last shown
    escalated_in: str | None = None  # the situation in which it last escalated
    escalation_untold: bool = False
    failures: int = 0  # in a row, of any kind
    agent_failures: int = 0
    failed_at: float = 0
    error: str = ""
    interrupted: bool = False
    flight: PendingTick | None = None
    told: Mapping[str, float] = {}  # when each kind of notice last went out
    calls: int = 0
    calls_saved: int = 0


class LoggedTick(NamedTuple):
    """A tick in the journal."""

    at: float
    cycle: int
    result: str
    reason: str
    outcome: str | None = None
    detail: str | None = None
    query_seconds: float | None = None
    agent_seconds: float | None = None


class LoopIdentity(NamedTuple):
    """What people know a loop by. Secrets in it are masked."""

    id: str
    path: str
    key: str | None
    values: Mapping[str, str]
    arguments: tuple[str, ...]

    def __str__(self) -> str:
        parts = [f"key {self.key}"] if self.key else []
        parts += [f"{name}={value}" for name, value in self.values.items()] + list(self.arguments)
        return f"{self.path} ({', '.join(parts)})" if parts else self.path
