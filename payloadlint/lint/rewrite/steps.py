"""The steps of a rewrite, in their order."""

import os
from typing import NamedTuple

from payloadlint.config.project import git_root_of
from payloadlint.config.settings import from_flags
from payloadlint.hosts.loader import Loader
from payloadlint.lint.fixing import fixed
from payloadlint.lint.rewrite import monitor, opening
from payloadlint.lint.rewrite.claims import take_out_claims
from payloadlint.lint.rewrite.dialect import translate
from payloadlint.lint.rewrite.draft import Draft, Note
from payloadlint.payload.model import Payload
from payloadlint.text.source import Source


class Rewritten(NamedTuple):
    source: Source
    notes: list[Note]


def rewritten(original: Payload, destination: str) -> Rewritten:
    """The payload for a prompt, to be saved at `destination`. Reads files' names and git's config; runs nothing."""
    # The prompt's queries belong in its repository. With none, its new place is as good as its old one.
    usual = Loader({}).payload(Source("", destination)).cwd
    cwd = original.cwd if original.settings.cwd or git_root_of(original.cwd) else usual
    loader = Loader(from_flags(host="payloadlint", cwd=cwd))
    draft = Draft(loader, Source(original.source.text.rstrip("\n") + "\n", original.source.path))

    translate(draft, original)
    opening.add_frame(draft)
    monitor.add_counters(draft)
    removed = take_out_claims(draft)
    opening.add_queries(draft, [*removed.reads, *monitor.reads_of_panes(draft)])
    monitor.add_progress(draft)
    monitor.pin_reviews(draft)
    monitor.add_outcomes(draft)
    if removed.lines:
        draft.append(_comment(removed.lines))
    _hold_settings(draft, destination, cwd)
    return Rewritten(fixed(loader, Source(draft.text, destination), unsafe=False), draft.notes)


def _comment(lines: list[str]) -> str:
    kept = "\n".join(lines).replace("-->", "-- >").replace("<!--", "<! --")
    return f"<!-- payloadlint: removed as stale, and never sent. Delete this once you have read it.\n{kept}\n-->"


def _hold_settings(draft: Draft, destination: str, cwd: str) -> None:
    """Where the new place, or a setting that the old host needed, would change what runs."""
    moved = Loader({}).payload(Source(draft.text, destination))
    if moved.settings.host not in (None, "payloadlint"):
        draft.set("host", "payloadlint")
    if moved.cwd != cwd:
        draft.set("cwd", os.path.relpath(cwd, os.path.dirname(os.path.realpath(destination))))
