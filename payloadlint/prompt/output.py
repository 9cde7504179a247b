"""What a query gave."""

from typing import NamedTuple

from payloadlint.payload.model import Query


class Output(NamedTuple):
    query: Query
    command: str
    text: str  # cleaned and masked; for a failure, what went wrong
    since_last: bool = False
    failed: bool = False
    cut: bool = False
