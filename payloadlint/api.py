"""The public functions. Import them from `payloadlint`."""

import os
from collections.abc import Iterable, Mapping, Sequence

from payloadlint.config.settings import from_flags, validate
from payloadlint.hosts.loader import Loader
from payloadlint.lint.problems import Finding
from payloadlint.payload.model import Payload
from payloadlint.text.masking import reread_environment
from payloadlint.text.source import STDIN, Source, decode, read_source

__all__ = ["Finding", "Payload", "check", "parse", "render"]

# A str is always a payload's text, and a path object always a file, so that neither is taken for the other.
TextOrFile = str | os.PathLike[str]


def _source(payload: TextOrFile) -> Source:
    reread_environment()
    if isinstance(payload, str):
        return decode(payload.encode(errors="replace"), STDIN)
    return read_source(os.fspath(payload))


def parse(payload: TextOrFile, *, host: str | None = None) -> Payload:
    """Parse a payload's text, or the file at a `Path`. Runs nothing."""
    return Loader(from_flags(host=host)).payload(_source(payload))


def check(
    payload: TextOrFile, *, host: str | None = None, select: Iterable[str] = (), ignore: Iterable[str] = ()
) -> list[Finding]:
    """Return the findings in a payload's text, or in the file at a `Path`. Runs nothing."""
    from payloadlint.checking.batch import findings_in

    source = _source(payload)
    rules = {
        name: value if isinstance(value, str) else tuple(value)
        for name, value in (("select", select), ("ignore", ignore))
    }
    return findings_in(source, Loader(from_flags(host=host, **rules)))


def render(
    path: str | os.PathLike[str],
    *,
    values: Mapping[str, str] | None = None,
    key: str | None = None,
    arguments: Sequence[str] = (),
    dry_run: bool = False,
    check: bool = True,
) -> str:
    """Run the queries of the payload at `path`, advance its loop and return its prompt: "" once it is done."""
    from payloadlint.loop.request import Request
    from payloadlint.loop.tick import lifecycle

    reread_environment()
    chosen = validate({"vars": dict(values or {})}, lambda _: "values")["vars"]
    request = Request(os.fspath(path), chosen, key, tuple(arguments), check=check)
    prompts: list[str] = []
    lifecycle.render(request, prompts.append, rehearse_in=os.environ if dry_run else None)
    return "".join(prompts)
