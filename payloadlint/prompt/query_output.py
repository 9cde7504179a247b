"""What a query gave."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from payloadlint.payload.model import Query


class Output(NamedTuple):
    query: Query
    command: str
    text: str  # cleaned and masked; for a failure, what went wrong
    since_last: bool = False
    failed: bool = False
    cut: bool = False
    unmasked: str = ""  # `text` before masking. Change is judged on it, and it is never shown or stored
    stderr: str = ""  # the last lines that a successful query wrote there, cleaned and masked
    status: int = 0  # an exit status that the prompt shows; a query that has one is never empty
    failed_command: str = ""  # the command that `status` is from, if it is a failure that a condition passed over
    handled_error: str = ""  # says which command had an error that the script tested for, and went on after
    keeps_its_place: bool = False  # such a command was given the cursor or a last-… time, which so must not move
    whole_digest: str = ""  # of all that it wrote to stdout, if `text` was cut; otherwise empty
    waiting: int = 0  # how many items of a batch query are left for later ticks
    items: Mapping[str, dict[str, Any]] | None = None  # by their `key=`, unmasked
