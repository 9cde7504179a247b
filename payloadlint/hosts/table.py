"""The one table of paths: what runs a file, which reader opens it, and whether a search picks it up."""

import os
import re
from functools import cache
from typing import NamedTuple

from payloadlint.payload.model import Host

PAYLOADLINT = Host()
VERBATIM = Host("verbatim", frozenset())
CLAUDE_SKILL = Host("skill", frozenset({"inline", "fence", "embedded"}))
OPENCODE = Host("skill", frozenset({"inline", "embedded", "attached"}))
GEMINI = Host("skill", frozenset({"braces"}))
_BY_NAME = {"payloadlint": PAYLOADLINT, "skill": CLAUDE_SKILL, "verbatim": VERBATIM}


class Row(NamedTuple):
    path: str  # a pattern, in any case unless it says otherwise
    host: Host = VERBATIM
    reader: str = ""  # the format whose reader takes the prompts out of it; empty if it is a prompt itself
    searched: bool = True
    unless: str = ""  # a search passes over the paths that match this
    may_be_ours: bool = False  # a frame, a query or our front matter makes it a payload


_MANUAL = r"/(?:docs?|documentation|wiki|manual|guides?|references?|adrs?|decisions|architecture|research|blog|posts)/"
_README = r"/readme[^/]*$"
DOCUMENTATION = rf"{_README}|{_MANUAL}"
# What people write about a loop, and what a loop writes, is named much as its prompt is.
_ABOUT = (
    r"(?<![a-z])(?:readme|guide(?:line)?|docs?|how|setup|install|start|quickstart|usage|tutorial|runbook|faq|overview"
    r"|reference|example|template|library|registry|catalog|engineering|injection|caching|pattern|tip|vs|spec|design"
    r"|log|changelog|history|note|status|stat|state|progress|summary|report|result|assessment|analysis|learning"
    r"|verdict|lesson|memory|context|completed?|completion|done|handoff|resume|iteration|session|todo|prd|backlog)s?(?![a-z])"
)
_WRITINGS = rf"{DOCUMENTATION}|/(?:notes|memory|specs|plans|reports|logs|commands|rules)/"
_APPLICATION = (
    r"/(?:src|lib|app|pkg|internal|crates|resources|assets|static|templates?|tests?|testdata|fixtures|evals?"
    r"|benchmarks?|data(?:sets?)?|vendor|third.party|site-packages)/|/prompts/(?:.*/)?(?-i:[a-z])[^/]*$"
)
LOOP_WORD = r"(?<![a-z])(?:ralph|loops?|cron|routine|heartbeat|tick|scheduled|recurring)(?![a-z])"
_PROMPT = r"(?<![a-z])prompt(?![a-z])"
_TEXT = r"\.(?:md|markdown|txt)$"

# Such a file is as often about a loop, so a search passes over it. Whoever names one means a prompt.
NAMED_FOR_A_SCHEDULE = Row(
    rf"(?<![a-z])(?:cron|heartbeat|(?:hourly|daily|nightly|weekly)[^/]*prompt)(?![a-z])[^/]*{_TEXT}",
    searched=False,
    may_be_ours=True,
)
# The first row that matches a path decides.
TABLE = (
    Row(r"(?-i:[/.]payload\.md$)", PAYLOADLINT),
    Row(r"/(?:scheduled_tasks|jobs)\.json$", reader="json_jobs"),
    Row(r"\.json$", reader="json_jobs", searched=False),
    Row(r"/\.gemini/commands/.*\.toml$", reader="gemini", searched=False),
    Row(r"/automation\.toml$", reader="codex"),
    Row(r"\.toml$", reader="codex", searched=False),
    Row(r"/\.github/workflows/[^/]+\.ya?ml$", reader="workflow", unless=r"\.lock\.yml$"),
    Row(r"\.ya?ml$", reader="workflow", searched=False),
    Row(r"/\.github/workflows/[^/]+\.md$", PAYLOADLINT, reader="agentic", unless=_README),
    Row(r"/\.slicc/crontab$", reader="slicc"),
    Row(r"/crontab$|\.cron(?:tab)?$", reader="crontab"),
    Row(r"/crontab\.txt$|/cron\.d/[^/.]+$", reader="crontab", searched=False),
    Row(r"\.(?:ba|z)?sh$", reader="script", unless=_MANUAL + r"|/(?:tests?|fixtures|vendor)/"),
    Row(r"/(?:\.|dot.?)claude/(?:loop|ralph-loop[^/]*)\.md$|/scheduled-tasks/[^/]+/SKILL\.md$"),
    Row(r"/(?-i:HEARTBEAT)\.md$|/\.?ralph-loop[^/]*\.local\.md$", unless=_MANUAL),
    Row(r"/\.?opencode/commands?/", OPENCODE, searched=False),
    Row(r"/\.claude/(?:commands|skills)/|/(?-i:SKILL)\.md$", CLAUDE_SKILL, searched=False),
    Row(r"(?-i:/payloads/.+\.md$)", PAYLOADLINT, unless=_README),
    Row(rf"/\.?ralph-loop[^/]*{_TEXT}", unless=rf"{_WRITINGS}|{_ABOUT}[^/]*$"),
    # A name that says both "loop" and "prompt" leaves no doubt if it is in capitals, and little if not.
    Row(rf"/(?=(?-i:[A-Z\d_-]+){_TEXT})(?=[^/]*{LOOP_WORD})[^/]*{_PROMPT}(?:.V?\d+)?{_TEXT}", may_be_ours=True),
    Row(
        rf"/(?=[^/]*{LOOP_WORD})[^/]*{_PROMPT}[^/]*{_TEXT}|{LOOP_WORD}[^/]*/(?:prompts/)?[^/]*{_PROMPT}[^/]*{_TEXT}",
        unless=rf"{_WRITINGS}|{_PROMPT}[^/]*{_ABOUT}[^/]*$",
        may_be_ours=True,
    ),
    Row(
        r"/\.?(?:(?-i:PROMPT|RALPH)(?![a-z])[^/]*|(?:prompt|ralph)(?:[._ -][a-z\d]+)?|heartbeat|(?-i:LOOP))\.md$",
        unless=rf"{_WRITINGS}|{_APPLICATION}|{_ABOUT}[^/]*$|(?<!prompt).plan\.md$",
        may_be_ours=True,
    ),
    NAMED_FOR_A_SCHEDULE,
)
ANY_OTHER = Row("", PAYLOADLINT, searched=False)
# Only these can match a row that is searched, which spares the rest of a large tree from the patterns.
SEARCHED_ENDINGS = (".md", ".markdown", ".txt", ".json", ".toml", ".yml", ".yaml", "sh", ".cron", "crontab")


def slashed(path: str) -> str:
    """Return an absolute path with forward slashes, so that the working folder does not change a match."""
    return os.path.abspath(path).replace(os.sep, "/")


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def matches(pattern: str, path: str) -> bool:
    return _compiled(pattern).search(path) is not None


def row_of(path: str) -> Row:
    """Return the first row of the table that matches a path, which must start with `/` and use forward slashes."""
    return next((row for row in TABLE if matches(row.path, path)), ANY_OTHER)


def chosen_host(inferred: Host, name: str | None) -> Host:
    """Apply the `host` setting. If it names the inferred host, that host's own query forms are kept."""
    return inferred if name in (None, inferred.name) else _BY_NAME[name or ""]
