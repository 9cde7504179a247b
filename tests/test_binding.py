import os
import time

import pytest

from tests.support import SKELETON, fence, front_matter

NASTY = """a 'b' "c" $(touch pwned) `touch pwned` \\ $HOME; * <other>\nEOF\ntouch pwned"""


@pytest.mark.parametrize(
    "query",
    [
        "!printf %s <v>",
        '!printf %s "<v>"',
        "!printf %s '<v>'",
        "!printf %s $'<v>'",
        "!printf %s {{ v }}",
        """!printf %s "$(printf %s '<v>')" | cat""",
        fence("cat <<EOF\n<v>\nEOF"),
        fence("cat <<'EOF'\n<v>\nEOF"),
        "!show <v>",
    ],
)
def test_a_value_stays_literal(box, query):
    assert box.output(query, "--set", f"v={NASTY}", "--set", "other=x", aliases={"show": "printf %s"}) == NASTY
    assert not (box.work / "pwned").exists()


@pytest.mark.parametrize(
    "query",
    [
        "!echo $((<v> + 1))",
        "![[ <v> -gt 1 ]]",
        "!bash -c 'echo <v>'",
        "!eval echo <v>",
        "!echo a | xargs sh -c 'echo <v>'",
    ],
)
def test_a_value_is_refused_where_it_would_be_evaluated(box, query):
    assert box.render(query, "--set", "v=a[$(touch pwned)]").exit_code == 2
    assert box.render(query, "--set", "v=2").exit_code == 0
    assert not (box.work / "pwned").exists()


def test_a_quoted_heredoc_keeps_its_own_text(box):
    assert box.output(fence("cat <<'EOF'\n$HOME `x` \\n <v>\nEOF"), "--set", "v=1") == "$HOME `x` \\n 1"


def test_missing_values_stop_everything(box):
    result = box.render('!touch ran\n!echo <a> "<b>" "x <c>"\n!list_surfaces')
    assert (result.exit_code, result.stdout, os.listdir(box.work)) == (2, "", ["payload.md"])
    assert "no value for <a> (line 2), <b> (line 2);" in result.stderr
    assert "list_surfaces" in result.stderr
    assert box.cli("status").stdout == "No loops yet.\n"


def test_the_skeleton_renders(box):
    box.program("gh", 'echo "gh $*"')
    box.write("notes/new", "")
    os.utime(box.write("notes/old", ""), (0, time.time() - 2 * 86400))
    box.write(
        "payload.md",
        front_matter(aliases={"list_surfaces": "echo panes", "brain_search": 'echo "about $1"'}) + SKELETON,
    )
    shown = box.cli(
        "render", "payload.md", *(f"--set={pair}" for pair in ("pr=7", "repo=a/b", "dir=notes", "topic=x y"))
    ).stdout
    assert all(words in shown for words in ("\ngh pr view 7 -R a/b", "\npanes\n", "\nnotes/new\n", "\nabout x y\n"))
    assert "notes/old" not in shown
    assert "payloadlint:" not in shown
