"""The steps of a rewrite, in their order."""

import os
from typing import NamedTuple

from payloadlint.checking.fixing import fixed
from payloadlint.config.project import git_root_of
from payloadlint.config.settings import from_flags
from payloadlint.hosts.loader import Loader
from payloadlint.payload.model import Payload
from payloadlint.rewrite import additions, monitor
from payloadlint.rewrite.dialect import translate
from payloadlint.rewrite.draft import Draft, ReportEntry
from payloadlint.rewrite.stale import list_remaining_claims, take_out_claims
from payloadlint.text.source import Source

_MOST_PASSES = 8


class Rewritten(NamedTuple):
    source: Source
    notes: list[ReportEntry]


def rewritten(original: Payload, destination: str) -> Rewritten:
    """The payload for a prompt, to be saved at `destination`. None of the prompt's commands is run."""
    # The prompt's queries belong in its repository. With none, its new place is as good as its old one.
    usual = Loader({}).payload(Source("", destination)).cwd
    cwd = original.cwd if original.settings.cwd or git_root_of(original.cwd) else usual
    loader = Loader(from_flags(host="payloadlint", cwd=cwd))
    draft = Draft(loader, Source(original.source.text.rstrip("\n") + "\n", original.source.path))

    translate(draft, original)
    removed: list[str] = []
    # A line is judged by what stands around it, so one pass can uncover work for the next.
    for _ in range(_MOST_PASSES):
        before = draft.text
        removed += _take_each_step(draft)
        if draft.text == before:
            break
    list_remaining_claims(draft)
    additions.note_if_blind(draft)
    _keep_in_a_comment(draft, removed)
    _hold_settings(draft, destination, cwd)
    return Rewritten(fixed(loader, Source(draft.text, destination), unsafe=False), draft.notes)


def _take_each_step(draft: Draft) -> list[str]:
    """Make one pass over the draft, and return the lines that it took out."""
    removed = take_out_claims(draft)
    additions.add_frame(draft, monitor.supervises(draft))
    additions.add_queries(draft, [*removed.queries, *monitor.pane_queries(draft)])
    monitor.add_progress(draft)
    monitor.pin_reviews(draft)
    monitor.add_outcomes(draft)
    return removed.lines


def _keep_in_a_comment(draft: Draft, lines: list[str]) -> None:
    """Keep the removed lines in a comment. It names the old file, so that no later rewrite makes a query of that."""
    name = os.path.basename(draft.payload.source.path)
    needs_the_name = draft.analysis.opening.fault and name in draft.text and f"removed from {name} " not in draft.text
    if lines or needs_the_name:
        kept = "\n".join([f"from {name} as stale, and never sent:", *(lines or ["(no line was removed)"])])
        draft.append(f"<!-- payloadlint: removed {kept.replace('-->', '-- >')}\n-->")


def _hold_settings(draft: Draft, destination: str, cwd: str) -> None:
    """Set `host` and `cwd` where the new place, or a setting that the old host needed, would change what runs."""
    moved = Loader({}).payload(Source(draft.text, destination))
    if moved.settings.host not in (None, "payloadlint"):
        draft.set("host", "payloadlint")
    if moved.cwd != cwd:
        draft.set("cwd", os.path.relpath(cwd, os.path.dirname(os.path.realpath(destination))))
