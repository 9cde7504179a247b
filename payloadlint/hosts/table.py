"""The one table of paths: what runs a file, which reader opens it, and whether a search picks it up."""

import os
import re
from functools import cache
from typing import NamedTuple

from payloadlint.payload.model import Host
from payloadlint.text.source import Source

PAYLOADLINT = Host()
VERBATIM = Host("verbatim", frozenset())
AS_WRITTEN = VERBATIM._replace(identified=True)
CLAUDE_SKILL = Host("skill", frozenset({"inline", "fence", "embedded"}), identified=True)
OPENCODE = Host("skill", frozenset({"inline", "embedded", "attached"}), identified=True)
GEMINI = Host("skill", frozenset({"braces"}), identified=True)
_BY_NAME = {"payloadlint": PAYLOADLINT, "skill": CLAUDE_SKILL, "verbatim": VERBATIM}


class Row(NamedTuple):
    path: str  # a pattern, in any case unless it says otherwise
    host: Host = VERBATIM
    reader: str = ""  # the format whose reader takes the prompts out of it; empty if it is a prompt itself
    searched: bool = True
    unless: str = ""  # a search passes over the paths that match this
    may_be_ours: bool = False  # a frame, a query or our front matter makes it a payload
    if_it_says: str = ""  # a search takes it only if its text matches this, where NAME stands for its command
    sender: str = ""  # the program that is known to send a file of this name


_MANUAL = r"/(?:docs?|documentation|wiki|manual|guides?|references?|adrs?|decisions|architecture|research|blog|posts)/"
_README = r"/readme[^/]*$"
DOCUMENTATION = rf"{_README}|{_MANUAL}"
# What people write about a loop, and what a loop writes, is named much as its prompt is.
_ABOUT = (
    r"(?<![a-z])(?:readme|guide(?:line)?|docs?|how|setup|install|start|quickstart|usage|tutorial|runbook|faq|overview"
    r"|reference|example|template|library|registry|catalog|engineering|injection|caching|pattern|tip|vs|spec|design"
    r"|log|changelog|history|note|status|stat|state|progress|summary|report|result|assessment|analysis|learning"
    r"|command|feedback|verdict|lesson|memory|context|completed?|completion|done|handoff|resume|iteration|session|todo|prd|backlog)s?(?![a-z])"
)
_WRITINGS = rf"{DOCUMENTATION}|/(?:notes|memory|specs|plans|reports|logs|commands|rules)/"
_APPLICATION = (
    r"/(?:src|lib|app|pkg|internal|crates|resources|assets|static|templates?|tests?|testdata|fixtures|evals?"
    r"|benchmarks?|data(?:sets?)?|vendor|third.party|site-packages)/|/prompts/(?:.*/)?(?-i:[a-z])[^/]*$"
)
_LOOP_WORDS = ("ralph", "loop", "loops", "cron", "routine", "heartbeat", "tick", "scheduled", "recurring")
LOOP_WORD = rf"(?<![a-z])(?:{'|'.join(_LOOP_WORDS)})(?![a-z])"
_SCHEDULE = r"(?<![a-z])(?:crontab|launchd|schedul|(?:hour|night|week|dai)ly(?![a-z])|timer(?![a-z])|wake(?![a-z]))"
_OPENING_LINES = 30
_PROMPT = r"(?<![a-z])prompt(?![a-z])"
# A schedule holds the paths of one machine, so a project often keeps only a sample of it.
SAMPLE_ENDINGS = (".example", ".sample", ".template")
_SAMPLE = rf"(?:{'|'.join(map(re.escape, SAMPLE_ENDINGS))})$"
_TEXT = r"\.(?:md|markdown|txt)$"

SOURCE_CODE = r"\.(?:py|[cm]?[jt]sx?|ps1|rb|go|rs|java|kt|swift|php|cs|c|cpp|h|lua|pl)$"
# Whatever its name, a search takes no file from here for a prompt: a subagent's definition, or what was for one day.
NOT_REPEATED = (
    r"/\.(?:claude|cursor|gemini|github|opencode)/agents?/|\.agent\.md$|/(?:archived?|archives|backups?)/"
    r"|(?<!\d)20\d\d([-._/]?)[01]\d\1[0-3]\d(?!\d)"
)
_SPEAKS_OF_A_LOOP = (
    r"\b(?:each|every|this|per|next|previous) (?:loop )?(?:iteration|cycle|tick|loop)\b|\bin a loop\b|\bralph\b"
)
_LOOPS_ITSELF = r"/loop +(?:\d+ ?\w+ +)?/NAME(?![\w-])"

# Such a file is as often about a loop, or sent by none, so a search passes over it. Whoever names one means a prompt.
NAMED_AS_A_PROMPT = Row(
    rf"(?:(?:{LOOP_WORD}|{_PROMPT})[^/]*|/(?:prompts|routines)/[^/]+){_TEXT}",
    searched=False,
    may_be_ours=True,
)
# Most files of these names are pasted into a chat once, or belong to an application.
PERHAPS_LOOPED = Row(
    rf"[_-]prompt{_TEXT}|/loop\.md$|/(?-i:CRON_[A-Z_]+)\.md$",
    unless=rf"{_WRITINGS}|{_APPLICATION}|{_ABOUT}[^/]*$",
    may_be_ours=True,
    if_it_says=_SPEAKS_OF_A_LOOP,
)
RALPH_STATE = Row(
    r"/(?:\.|dot.?)claude/ralph-loop[^/]*\.md$|/\.?ralph-loop[^/]*\.local\.md$",
    AS_WRITTEN,
    unless=_MANUAL,
    sender="the stop hook of Claude Code's Ralph plugin",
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
    Row(rf"/crontab{_SAMPLE}", reader="crontab", unless=_MANUAL),
    Row(r"/crontab\.txt$|/cron\.d/[^/.]+$", reader="crontab", searched=False),
    Row(r"\.(?:ba|z)?sh$", reader="script", unless=_MANUAL + r"|/(?:tests?|fixtures|vendor)/"),
    Row(
        SOURCE_CODE,
        reader="program",
        unless=rf"{_MANUAL}|/(?:vendor|dist|fixtures)/|(?<![a-z])(?:tests?|spec)(?![a-z])",
    ),
    Row(r"\.service$", reader="systemd", unless=_MANUAL),
    Row(rf"\.plist(?:$|{_SAMPLE})", reader="launchd", unless=_MANUAL),
    Row(r"/(?:\.|dot.?)claude/loop\.md$", AS_WRITTEN, sender="Claude Code's /loop"),
    Row(r"/scheduled-tasks/[^/]+/SKILL\.md$", AS_WRITTEN, sender="a scheduled task of Claude Code"),
    Row(r"/(?-i:HEARTBEAT)\.md$", AS_WRITTEN, unless=_MANUAL, sender="the heartbeat of OpenClaw or a similar host"),
    RALPH_STATE,
    Row(r"/\.?opencode/commands?/", OPENCODE, searched=False),
    Row(
        r"/\.claude/(?:commands|skills)/|/(?-i:SKILL)\.md$",
        CLAUDE_SKILL,
        unless=r"(?<!\.md)$",
        if_it_says=_LOOPS_ITSELF,
        sender="Claude Code's /loop",
    ),
    Row(r"(?-i:/payloads/.+\.md$)", PAYLOADLINT, unless=_README),
)
# These come last. They are slow to compile, and only a path with one of these words can match them.
_PROMPT_WORDS = ("prompt", *_LOOP_WORDS)
_PLAIN_PROMPTS = (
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
    PERHAPS_LOOPED,
    NAMED_AS_A_PROMPT,
)
ANY_OTHER = Row("", PAYLOADLINT, searched=False)
# Only these can match a row that is searched, which spares the rest of a large tree from the patterns.
SEARCHED_ENDINGS = (
    *(".md", ".markdown", ".txt", "sh", ".cron", "crontab", ".service", ".plist"),
    *("/jobs.json", "/scheduled_tasks.json", "/automation.toml", *SAMPLE_ENDINGS),
)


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
    rows = (*TABLE, *_PLAIN_PROMPTS) if any(word in path.lower() for word in _PROMPT_WORDS) else TABLE
    return next((row for row in rows if matches(row.path, path)), ANY_OTHER)


def is_named_as_a_prompt(path: str) -> bool:
    """Whether a file's own name, without its folders, is that of a prompt."""
    name = f"/{os.path.basename(path)}"
    row = row_of(name)
    is_listed = row.searched and not (row.reader or row.if_it_says or (row.unless and matches(row.unless, name)))
    return is_listed or matches("prompt|instruction", name)


def is_named_as_a_record(path: str) -> bool:
    """Whether a file's own name is that of something that an agent consults or writes, such as a plan or a log."""
    return matches(rf"{_ABOUT}|(?<![a-z])(?:plan|tasks|agents|claude|skill|output)(?![a-z])", os.path.basename(path))


def is_named_as_repeated(path: str) -> bool:
    """Whether a file's own name speaks of a loop or a schedule, as `ralph-once.sh` and `daily.md` do."""
    return matches(f"{LOOP_WORD}|{_SCHEDULE}", os.path.basename(path))


def says_it_is_repeated(source: Source) -> bool:
    """Whether a script's name or opening comments speak of a schedule, which is often kept outside the project."""
    opening = "\n".join(source.lines[:_OPENING_LINES])
    comments = re.findall(r'''(?s)""".*?(?:"""|\Z)|/\*.*?(?:\*/|\Z)|(?m:^[ \t]*(?:#|//)[^\n]*)''', opening)
    return is_named_as_repeated(source.path) or matches(rf"(?<![a-z])cron(?![a-z])|{_SCHEDULE}", "\n".join(comments))


def chosen_host(inferred: Host, name: str | None) -> Host:
    """Apply the `host` setting. If it names the inferred host, that host's own query forms are kept."""
    return inferred if name in (None, inferred.name) else _BY_NAME[name or ""]
