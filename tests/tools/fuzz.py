"""Properties that hold for any input. The tests run each briefly; this runs one for as long as you like.

python -m tests.tools.fuzz payload|fixes|shell|containers|outcome [SECONDS]
"""

import contextlib
import json
import re
import sys
import time

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from payloadlint.agents.replies import unwrap
from payloadlint.checking import reports
from payloadlint.checking.fixing import fixed
from payloadlint.config import data
from payloadlint.errors import InputError
from payloadlint.hosts.loader import Loader
from payloadlint.lint.engine import findings_of
from payloadlint.loop.outcome import read_outcomes
from payloadlint.prompt.templating import Templates
from payloadlint.prompt.values import Frame, Values
from payloadlint.queries.binding import Binder
from payloadlint.shell.optouts import opt_outs
from payloadlint.shell.syntax import parse_script
from payloadlint.text.source import Source
from tests.hosts.test_hosts import CONTAINERS
from tests.support import COUNTERS, FRAME


def soup(*pieces, size=40, glue=""):
    """Text made of meaningful pieces, with the odd arbitrary character."""
    piece = st.sampled_from(pieces)
    odd = st.characters(exclude_characters="\0", exclude_categories=["Cs"])
    return st.lists(st.one_of(*[piece.map(str) for _ in range(12)], odd), max_size=size).map(glue.join)


MARKDOWN = (
    *(
        "\n",
        "\n",
        "\n",
        "\n\n",
        "\r\n",
        " ",
        "    ",
        "\t",
        "- ",
        "1. ",
        "• ",
        "> ",
        "# ",
        "---\n",
        "|",
        "|---|---|\n",
        "[x] ",
    ),
    *("```", "```!\n", "\n```\n", "~~~", "`", "!", "!`", "**", "<!--", "-->", "<a>", "<pr>", "{{ now }}", "\\", '"'),
    *("Step 1:", "Step 2: ", "now: ", "cycle: 3", "| now | 12:00 |", FRAME, COUNTERS, "payloadlint: {kind: monitor}\n"),
    *("<!-- payloadlint: ignore hardcoded-state -->", "<!-- payloadlint: ignore-file x until ", "`git status`"),
    *("\n!gh pr list --json url\n", "\n!gh pr view a/b 1\n", "\n!ls\n", "If isDraft is true, stop.", "Review PR 7."),
)
WORDS = sorted({word.replace("_", " ") for words in data.table("words").values() for word in words.split()[:7]})
SIGNS = (
    ",",
    ".",
    ":",
    ";",
    "(",
    ")",
    "?",
    "—",
    "→",
    "=",
    "|",
    "✅",
    "#41",
    "7",
    "3/4",
    '"x"',
    "`a b`",
    "<n>",
    "\n",
    "\n- ",
)
PROSE = soup(
    *WORDS, *SIGNS * 6, *["is", "if", "not", "review", "reset", "idle", "state", "OPEN"] * 6, glue=" ", size=25
)
PAYLOADS = st.lists(st.one_of(soup(*MARKDOWN, size=15), PROSE), max_size=4).map("".join)
SHELL = soup(
    *(
        "gh pr list",
        "gh api",
        "gh pr view",
        "git",
        "grep x",
        "head",
        "echo a",
        "cat",
        "rm",
        "env",
        "xargs",
        "sh -c",
        "ssh",
        "find",
    ),
    *(
        "--json",
        "--json=a,b",
        "-X",
        "-R",
        "-exec",
        "-newer",
        "a/b",
        "1",
        "x=1",
        "<v>",
        "'<v>'",
        '"<v>"',
        "true",
        "time",
        "!",
    ),
    *(
        "|",
        "|",
        "||",
        "&&",
        ";",
        "\n",
        "\n",
        "&",
        "2>&1",
        "> f",
        "$(",
        "(",
        ")",
        "{",
        "; }",
        "'",
        '"',
        "`",
        "\\\n",
        "#",
        "$",
    ),
    *(
        "if",
        "; then",
        "; fi",
        "for i in 1; do",
        "; done",
        "<<E\na <v>\nE\n",
        "<<'E'\n<v>\nE\n",
        "f() {",
        "[[ a ]]",
        "$((1))",
    ),
    glue=" ",
    size=14,
)
REPLIES = soup(
    *(
        "OUTCOME:",
        " dispatch",
        " escalate-park",
        " x",
        "\n",
        "\n",
        "**",
        "`",
        "```",
        "> ",
        " recheck=",
        "15m",
        "\x1b[1m",
        "_",
    ),
    *("{", "}", "[", "]", '"type": "result"', '"result": ', '"subtype": ', ",", "null", '"\\ud800"'),
)


@st.composite
def damaged_containers(draw):
    name, text = CONTAINERS[draw(st.sampled_from(sorted(CONTAINERS)))]
    pieces = soup(
        *"{}[]\"'\\:,%#&*!|>-\n\t ", "\\u0000", "\\ud83d", "\\x41", '"""', "null", "```!", "---\\n", "!ls", size=3
    )
    for _ in range(draw(st.integers(0, 3))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(pieces) + text[start + draw(st.integers(0, 6)) :]
    return name, text


def findings_lie_inside(name, text, host=None):
    source = Source(text, name)
    with contextlib.suppress(InputError):
        for part in Loader({"host": host} if host else {}).parts(source) or ():
            for finding in findings_of(source, part):
                assert (finding.line, finding.column) <= (finding.end_line, finding.end_column)
                for line, column in ((finding.line, finding.column), (finding.end_line, finding.end_column)):
                    assert 1 <= column <= len(source.lines[line - 1]) + 1
                assert reports.as_text(reports.shown(source, finding))
                assert "\n" not in reports.as_github(finding)


@given(PAYLOADS, st.sampled_from([None, None, "skill", "verbatim"]))
def payload(text, host):
    findings_lie_inside("payload.md", text, host)


@given(PAYLOADS, st.booleans())
@example("```cycle: 3- ```", False)
def fixes(text, unsafe):
    loader = Loader({})
    with contextlib.suppress(InputError):
        before = Source(text, "payload.md")
        once = fixed(loader, before, unsafe)
        assert fixed(loader, once, unsafe).original == once.original
        if not unsafe:
            assert len(loader.payload(once).queries) == len(loader.payload(before).queries)


@given(SHELL)
@example("gh api ` ` ` gh pr list")
@example("gh 'api x'; gh 'pr list' --")
@example("sh -c ; then | !")
def shell(command):
    """Only parsed, never run."""
    findings_lie_inside("payload.md", f"````!\n{command}\n````\n")
    with contextlib.suppress(InputError):
        bound = Binder(Values(Frame(0, 1, None, None, 0, 0, 8), {"v": "$(planted)"}, ()), str).bind(command)
        assert "planted" not in bound
        opt_outs(parse_script(bound))


@given(damaged_containers())
def containers(file):
    findings_lie_inside(*file)


@given(REPLIES, REPLIES)
def outcome(reply, output):
    assert json.dumps(read_outcomes(unwrap(reply).text, "prompt"), ensure_ascii=False).encode()
    fields = {"command": "x", "short_command": "x", "name": None, "failed": False, "truncated": None}
    block = Templates(None).fill("query", output=f"<{output}>", **fields)
    prompt = f"{block}\nAfter."
    *_, inside = (token for token in MarkdownIt().parse(prompt) if token.type == "fence")
    assert inside.map[1] == len(re.split(r"\r\n|\r|\n", block)), "output left its block"
    assert read_outcomes(prompt, prompt) == []


PROPERTIES = {function.__name__: function for function in (payload, fixes, shell, containers, outcome)}

if __name__ == "__main__":
    name, seconds = sys.argv[1], float(sys.argv[2]) if len(sys.argv) > 2 else 600
    check = settings(max_examples=2000, deadline=None, database=None, suppress_health_check=list(HealthCheck))(
        PROPERTIES[name]
    )
    end, rounds = time.monotonic() + seconds, 0
    while time.monotonic() < end:
        check()
        rounds += 1
    print(f"{name}: {rounds * 2000} inputs, no fault")
