"""Lint and render the prompts that cron jobs and loops send to AI agents."""

from typing import TYPE_CHECKING

from payloadlint.errors import InputError, LintError, ParkedError, PayloadlintError, QueryError, StateError

if TYPE_CHECKING:
    from payloadlint.api import Finding, Payload, check, parse, render

__version__ = "0.2.0"
__all__ = [
    "Finding",
    "InputError",
    "LintError",
    "ParkedError",
    "Payload",
    "PayloadlintError",
    "QueryError",
    "StateError",
    "__version__",
    "check",
    "parse",
    "render",
]


def __getattr__(name: str) -> object:
    # The command line imports this module too, and should not pay for the API.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from payloadlint import api

    return getattr(api, name)
