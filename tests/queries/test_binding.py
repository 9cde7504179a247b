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


PLANTED = "a[$(touch pwned)]"
EVALUATING = [
    "echo $((VALUE + 1))",
    'echo "$((VALUE + 1))"',
    "((VALUE > 1)) && echo more",
    "for ((i = 0; i < VALUE; i++)); do echo $i; done",
    'text=abc; echo "${text:0:VALUE}"',
    "[[ VALUE -gt 1 ]]",
    "n=VALUE; [[ $n -gt 3 ]]",
    "n=VALUE; m=x$n; ((m > 3))",
    "n=$(echo VALUE); let 'm = 1' m+=n",
    "declare -i n; n=VALUE",
    "for n in VALUE; do echo $((n)); done",
    "echo VALUE | while read -r n; do echo $((n)); done",
    "f() { echo $(($1)); }; f VALUE",
    'f() { local n=$2; echo $((n)); }; g() { f "$@"; }; g 1 VALUE',
    "list=(a b c); echo ${list[VALUE]}",
    "text=abc; echo ${text:VALUE}",
    "name=VALUE; echo ${!name}",
    'sh -c "echo VALUE"',
    'code="echo VALUE"; bash -ec "$code"',
    "eval echo VALUE",
    'echo a | xargs sh -c "echo VALUE"',
    "echo VALUE | xargs -I{} sh -c 'echo \"{}\"'",
    'flock lock -c "echo VALUE"',
    'find . -maxdepth 0 -exec bash -c "echo VALUE" \\;',
    'bash <<< "echo VALUE"',
    "bash <<EOF\necho VALUE\nEOF",
    'echo "echo VALUE" | sh',
    '. <(echo "echo VALUE")',
    'trap "echo VALUE" EXIT',
    "bash -c 'echo $(($1))' bash VALUE",
    "N=VALUE bash -c 'echo $((N))'",
]


@pytest.mark.parametrize(("reference", "flag"), [("<v>", "--set=v="), ("$1", "--arg=")])
@pytest.mark.parametrize("command", EVALUATING)
def test_a_value_is_refused_where_it_would_be_evaluated(box, command, reference, flag):
    query = fence(command.replace("VALUE", reference))
    result = box.render(query, flag + PLANTED)
    assert (result.exit_code, "<v> " in result.stderr or "--arg 1 " in result.stderr) == (2, True)
    assert box.render(query, f"{flag}2").exit_code == 0
    assert not (box.work / "pwned").exists()


@pytest.mark.parametrize("query", ["!python3 -c \"print('<v>')\"", """!awk 'BEGIN { print "<v>" }'"""])
def test_a_value_cannot_leave_a_string_in_another_language(box, query):
    assert box.output(query, "--set", "v=two words") == "two words"
    assert box.render(query, "--set", "v=a'\"").exit_code == 2


@pytest.mark.parametrize(
    "command",
    [
        """sh -c 'printf %s "$1"' sh "$1\"""",
        """eval 'printf %s "$1"'""",
        """f() { echo $(($1)) >/dev/null; }; f 1; printf %s "$1\"""",
        """text=$1; ((${#text} > 1)) && printf %s "${text:0}\"""",
        """[ "$2" -gt 1 ] && printf %s "$1\"""",
        """python3 -c 'import sys; print(sys.argv[1])' "$1\"""",
        """printf %s "$1" | sh -c cat""",
    ],
)
def test_an_argument_that_stays_text_is_not_refused(box, command):
    assert box.output(fence(command), "--arg", NASTY, "--arg", "2") == NASTY


@pytest.mark.parametrize(
    ("command", "value"),
    [
        ('sed "s/a/$1/"', "touch pwned/e;#"),
        ('sed "s/a/$1/"', "b/w pwned\n#"),
        ("sed 's|a|<v>|'", "touch pwned|e #"),
        ('sed -ne p -e "/$1/p"', "a/e touch pwned #"),
        ('sed --expression="s,a,$1,"', "touch pwned,e;#"),
        ('sed -n "${1}p"', "1e touch pwned #"),
        ('sed "$1"', "s/a/touch pwned/e"),
        ('sed "s/a/touch pwned/$1"', "e"),
        ('sed "s/a/echo $1/e"', "b; touch pwned"),
        ('sed "a $1"', "b\ne touch pwned"),
        ('{ edit="s/a/$1/"; sed "$edit"; }', "touch pwned/e;#"),
        ("""sh -c 'sed "s/a/$1/"' sh "$1\"""", "touch pwned/e;#"),
        ('find . -name "*.md" -exec sed "s/.*/$1/" {} +', "touch pwned/e;#"),
        ('echo "$1" | xargs -I{} sed "s/.*/{}/" payload.md', "touch pwned/e;#"),
    ],
)
def test_a_value_cannot_become_a_sed_command(box, command, value):
    result = box.render(f"!echo a | {command}", "--arg", value, "--set", f"v={value}")
    assert (result.exit_code, " stands in " in result.stderr) == (2, True)
    assert not (box.work / "pwned").exists()


@pytest.mark.parametrize(
    ("command", "value", "printed"),
    [
        ('sed "s/a/$1/"', "it's done; see #12", "it's done; see #12"),
        ('sed "s/a/$1/"', r"fix\/e", "fix/e"),
        ("sed 's/a/<v>/g'", "2026-01-02 10:00", "2026-01-02 10:00"),
        ('sed -E "s|[a|]|$1|"', "/srv/web/e", "/srv/web/e"),
        ('sed -e "s/b/c/" -e "s#${none}a#$1#"', "feature/e2e", "feature/e2e"),
        (r'sed "s/a/${1//\//\\/}/"', "feature/web", "feature/web"),
        ('{ edit="s|a|$1|"; sed "$edit"; }', "feature/web", "feature/web"),
        ('sed -n "/$1/p"', "^a$", "a"),
        ('sed -n "${1}p"', "1,$", "a"),
        ('sed "s/[^/]*/$1/"', "two words", "two words"),
        ('sed "c $1"', "fix/web; see #12", "fix/web; see #12"),
        ('sed s/a/b/ "$1"', "/dev/stdin", "b"),
    ],
)
def test_an_ordinary_value_works_in_sed(box, command, value, printed):
    assert box.output(f"!echo a | {command}", "--arg", value, "--set", f"v={value}") == printed


def test_a_count_made_from_a_value_can_be_compared(box):
    query = "!n=$(echo <repo> | wc -c); [[ $n -gt 3 ]] && echo $(($(echo <repo> | wc -l) + 1))"
    assert box.output(query, "--set", "repo=acme/app") == "2"


def test_a_secret_value_is_not_shown_in_its_command(box):
    assert "`test -n [masked]`" in box.render("!test -n <api_token>", "--set", "api_token=it's").stdout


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
