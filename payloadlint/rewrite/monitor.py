"""What a loop that supervises work needs: progress, outcomes, pinned reviews and proof of idleness."""

import re

from payloadlint.lint.rules import unpinned_head, unproven_idle
from payloadlint.lint.rules.missing_frame import supervision
from payloadlint.lint.rules.missing_outcome import LAST_STEP
from payloadlint.payload.model import OUTCOMES
from payloadlint.prose.grammar.tokens import text_of
from payloadlint.reads.subjects import Suggestion, progress_of
from payloadlint.rewrite.draft import Draft, Remark

_PANES = "payloadlint panes"
_CALLS_IDLE = r"\b(?:idle|frozen|hung)\b(?! (?:period|time|hour|cycle|rule))"
_PINNING = (
    "Before a review, run `gh pr view NUMBER --json number,url,headRefName,baseRefName,headRefOid`, "
    "and judge exactly the commit in headRefOid."
)
_IDLENESS = (
    f"A worker is idle only if `{_PANES}` reports it as `idle`: "
    "a prompt at the bottom of a full read, and identical reads for 60 seconds."
)


def supervises(draft: Draft) -> bool:
    """Whether the prompt is a monitor, or looks after ongoing work and so should become one."""
    payload = draft.payload
    if payload.kind != "monitor" and not payload.settings.kind and (span := supervision(draft.analysis)):
        draft.note(Remark.ADDED, f"a monitor's counters, for {draft.analysis.quote(span)}", span.start)
        return True
    return payload.kind == "monitor"


def add_progress(draft: Draft) -> None:
    """Add a `progress` command, but only where the repository is known, since its failure ends the tick."""
    payload, command = draft.payload, progress_of(draft.payload)
    if payload.kind == "monitor" and not payload.progress and command and re.search(" -R | --repo ", command):
        draft.set("progress", command)
        draft.note(Remark.ADDED, "a `progress` command that counts merged PRs")


def add_outcomes(draft: Draft) -> None:
    """Name the three outcomes, unless the author has. `dispatch` alone does not count, being an everyday word."""
    told = re.sub("[_ ]", "-", draft.analysis.without_queries.lower())
    if draft.payload.kind == "monitor" and not any(outcome in told for outcome in OUTCOMES[1:]):
        draft.append(LAST_STEP)
        draft.note(Remark.ADDED, "the three outcomes")


def pin_reviews(draft: Draft) -> None:
    """Add a line that ties each review to the head of its PR, if the prompt orders one and has no such line."""
    is_unpinned = any(problem.severity == "error" for problem in unpinned_head.check(draft.analysis))
    if is_unpinned and _PINNING not in draft.text and not re.search(r"\bglab\b|\bMRs?\b", draft.text):
        draft.append(_PINNING)
        draft.note(Remark.ADDED, "a line that ties each review to the PR's head")


def pane_queries(draft: Draft) -> list[Suggestion]:
    """The query `payloadlint panes`, if the prompt judges whether workers are idle."""
    analysis = draft.analysis
    if any(_PANES in query.command or "list_surfaces" in query.command for query in analysis.queries):
        return []
    unproven = [problem.span for problem in unproven_idle.check(analysis)]
    spans = unproven + [
        sentence.span
        for _, sentence in analysis.sentences_with("idle")
        if "worker" in sentence.tags and sentence.orders() and re.search(_CALLS_IDLE, text_of(sentence.tokens))
    ]
    if not spans:
        return []
    start = min(spans).start
    query = Suggestion(_PANES, draft.original(start))
    # Where the workers may not be in panes, this line would keep them from ever being called idle.
    if unproven or re.search(r"(?i)\b(?:panes?|tmux)\b", draft.text):
        draft.append(_IDLENESS)
    else:
        draft.note(Remark.UNDECIDED, f"`{_PANES}` sees only workers in terminal panes; drop it if they are not", start)
    return [query]
