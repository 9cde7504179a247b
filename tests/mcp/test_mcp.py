"""MCP tools as commands and as queries, against real servers."""

import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from payloadlint.errors import InputError
from payloadlint.mcp import client  # noqa: F401  (so that importing the SDK counts against no timeout)
from payloadlint.mcp.arguments import arguments_for
from tests.support import FRAME, SKELETON, TOKEN, fence, is_running, rules, wait_for

SERVERS = Path(__file__).with_name("servers")
WORKSPACE = {"command": sys.executable, "args": [str(SERVERS / "workspace.py")]}
SCHEMA = {
    "$defs": {"State": {"type": "string", "enum": ["open", "closed"]}},
    "properties": {
        "repo": {"type": "string"},
        "number": {"type": "integer"},
        "draft": {"type": "boolean"},
        "score": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "labels": {"type": "array", "items": {"type": "string"}},
        "state": {"$ref": "#/$defs/State"},
        "filter": {"type": "object"},
    },
    "required": ["repo", "number"],
}


def old(*habits):
    return {"command": sys.executable, "args": [str(SERVERS / "old.py"), *habits]}


def configure(box, **servers):
    box.write(".mcp.json", json.dumps({"mcpServers": servers}))


def nothing_is_left(box):
    pids = box.read("pids").split()
    return pids and wait_for(lambda: not any(is_running(int(pid)) for pid in pids))


@pytest.fixture(scope="module")
def url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, *WORKSPACE["args"], str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            server.kill()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture(params=["stdio", "http"])
def workspace(request, box, monkeypatch):
    monkeypatch.setenv("GIVEN", "hunter-2-hunter")
    if request.param == "stdio":
        configure(box, ws=WORKSPACE | {"env": {"API_KEY": "${GIVEN}"}})
    else:
        monkeypatch.setenv("BASE", request.getfixturevalue("url"))
        headers = {"Authorization": "Bearer ${GIVEN}"}
        configure(box, ws={"type": "http", "url": "${BASE}${UNSET:-}", "headers": headers})


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("7 7", {"repo": "7", "number": 7}),
        ("7 repo=a=b", {"repo": "a=b", "number": 7}),
        ("is:pr,a=b -1", {"repo": "is:pr,a=b", "number": -1}),
        ("a 1 draft=true score=0.5 state=open", {"draft": True, "score": 0.5, "state": "open"}),
        ('a 1 score=null labels=["x","y"] filter={"k":1}', {"score": None, "labels": ["x", "y"], "filter": {"k": 1}}),
        ("a 1 labels=1 labels=y", {"labels": ["1", "y"]}),
    ],
)
def test_arguments_are_typed_by_the_schema(words, arguments):
    assert arguments_for("tool", SCHEMA, words.split()) == {"repo": "a", "number": 1} | arguments


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a", "no value for `number`; usage: tool REPO NUMBER [draft=]"),
        ("a 1 2", "no required parameter is left for `2`"),
        ("a true", "bad value for `number`: expected integer, not `true`"),
        ("a 1 draft=yes", "expected true or false"),
        ("a 1 score=NaN", "expected number or null"),
        ("a 1 lables=x", "did you mean `labels`?"),
        ("a 1 state=opne", "did you mean `open`?"),
        ("repo=a repo=b 1", "given twice"),
    ],
)
def test_bad_arguments(words, message):
    with pytest.raises(InputError) as error:
        arguments_for("tool", SCHEMA, words.split())
    assert message in str(error.value)


def test_the_reference_git_server(box):
    box.git("init")
    box.git("commit", "--allow-empty", "-m", "The first")
    configure(box, git={"command": sys.executable, "args": ["-m", "mcp_server_git"]})
    assert box.output("!mcp__git__git_log . max_count=1 | grep -c 'The first'") == "1"
    refused = box.cli("mcp", "git", "git_commit", ".", "message=x")
    assert (refused.exit_code, "add mcp__git__git_commit to the setting `read-only-tools`" in refused.stderr) == (
        2,
        True,
    )


def test_structured_content_else_text(box, workspace):
    screen = box.cli("mcp", "ws", "read_screen", "surface:1", "raw=true", "lines=3").stdout
    assert json.loads(screen)["content"] == "3 lines"
    assert box.cli("mcp", "ws", "brain_search", "--help", "num_results=2").stdout == "2 notes on --help\n"


def test_a_secret_of_the_configuration_is_masked(box, workspace):
    assert box.output("!mcp__ws__credentials") == '{"given":"[masked]"}'


def test_a_tools_error_is_a_failed_query(box, workspace):
    result = box.render("!read_screen nowhere | jq .parsed")
    assert result.exit_code == 3
    assert result.stderr.split("\n")[0].startswith("payloadlint: `read_screen` failed: ")
    assert "no surface nowhere" in result.stderr.split("\n")[0]


def test_a_flood_fails(box, workspace):
    result = box.cli("mcp", "ws", "flood")
    assert (result.exit_code, result.stdout, "it sent more than 16 MiB" in result.stderr) == (3, "", True)


def test_an_http_server_that_hangs_or_is_not_there(box, url):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        urls = {"up": url, "moved": f"{url}x", "down": f"http://127.0.0.1:{unused.getsockname()[1]}/?token=hunter22"}
        configure(box, **{name: {"type": "http", "url": address} for name, address in urls.items()})
        moved, down = box.cli("mcp", "moved"), box.cli("mcp", "down")
    assert (moved.exit_code, "HTTP 404" in moved.stderr) == (3, True)
    assert (down.exit_code, "/?token=[masked] failed" in down.stderr) == (3, True)
    box.write("payloadlint.toml", 'query-timeout = "1s"')
    assert "did not answer in time" in box.cli("mcp", "up", "hang").stderr


def test_a_tool_that_may_write_needs_the_setting(box):
    configure(box, ws=WORKSPACE)
    assert (box.render("!mcp__ws__send_input hello").exit_code, box.read("sent")) == (3, "")
    assert box.render("!cd /; mcp__ws__send_input hello", read_only_tools=["send_input"]).exit_code == 0
    assert box.read("sent") == "hello"


def test_the_skeleton_renders_with_no_alias(box, url):
    configure(box, ws={"type": "http", "url": url}, absent={"command": "nosuch"})
    box.program("gh", "echo mergeable")
    box.write("payload.md", SKELETON)
    values = (f"--set={pair}" for pair in ("pr=7", "repo=a/b", "dir=.", "topic=flaky tests"))
    result = box.cli("render", "payload.md", *values)
    assert all(words in result.stdout for words in ('"title":"worker 2"', "\n5 notes on flaky tests\n")), result.stderr


def test_an_alias_wins(box):
    configure(box, old=old())
    aliases = {"list_surfaces": "echo one", "mcp__old__echo": "echo two"}
    assert (box.output("!list_surfaces; mcp__old__echo", aliases=aliases), box.read("pids")) == ("one\ntwo", "")


def test_check_counts_a_tool_as_live_and_starts_no_server(box):
    configure(box, old=old())
    box.write("payload.md", f"{FRAME}\nStep 1: read\n!mcp__old__echo x\n\nStep 2: act on the output.\n")
    assert (box.findings("payload.md"), box.read("pids")) == ([], "")
    assert "live-query-first" in rules(box.read("payload.md").replace("mcp__old__", ""))


@pytest.mark.parametrize("habit", ["fragile", "new"])
def test_a_server_of_one_era_only_with_a_paged_list(box, habit):
    configure(box, old=old(habit))
    assert box.cli("mcp", "old").stdout == "first\necho TEXT [times=]\nlist_surfaces\nlast.one\n"
    assert nothing_is_left(box)


def test_names_as_an_agent_spells_them(box):
    configure(box, **{"my.old__one": old()})
    assert box.output("!mcp__my_old__one__last_one") == "old"


def test_a_tool_can_be_cut_off_by_its_reader(box):
    configure(box, old=old())
    assert box.output(f"!mcp__old__echo {TOKEN} times=9000 | head -1 | cut -c1-4") == "ghp_"


def test_a_bare_name_must_be_offered_once_and_a_mute_server_does_not_hold_it_up(box):
    configure(box, one=old(), two=old())
    assert "write mcp__one__first or mcp__two__first" in box.cli("mcp", "*", "first").stderr
    assert "did you mean `first`?" in box.cli("mcp", "*", "frist").stderr
    configure(box, one=old(), two=old("mute"))
    box.write("payloadlint.toml", 'query-timeout = "8s"')
    assert box.cli("mcp", "*", "first").stdout == "old\n"
    assert nothing_is_left(box)


@pytest.mark.parametrize(
    ("words", "meant"), [("odl echo x", "old"), ("old ecko x", "echo"), ("old echo x tims=2", "times")]
)
def test_an_unknown_name_names_the_nearest(box, words, meant):
    configure(box, old=old())
    result = box.cli("mcp", *words.split())
    assert (result.exit_code, f"did you mean `{meant}`?" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("habit", "message"),
    [
        ("dies", "it exited with status 9"),
        ("floods", "it sent more than 16 MiB"),
        ("babbles", "lines that are not MCP"),
        ("circles", "goes round in a circle"),
    ],
)
def test_a_server_that_fails(box, habit, message):
    configure(box, old=old(habit))
    result = box.cli("mcp", "old", "first")
    assert (result.exit_code, result.stdout, message in result.stderr) == (3, "", True)
    assert "starting up" in result.stderr or habit == "babbles"
    assert nothing_is_left(box)


def test_a_hung_server_ends_with_its_stderr(box):
    configure(box, old=old("hangs"))
    box.write("payloadlint.toml", 'query-timeout = "3s"')
    result = box.cli("mcp", "old", "first")
    assert (result.exit_code, "did not answer in time\n" in result.stderr) == (3, True)
    assert "starting up" in result.stderr
    assert nothing_is_left(box)


@pytest.mark.parametrize("command", [("mcp", "old", "first"), ("render", "payload.md", "--no-check")])
def test_a_signal_ends_the_server(box, command):
    configure(box, old=old("hangs"))
    box.write("payload.md", fence("mcp__old__first", "timeout=10m"))
    started = box.spawn(*command)
    wait_for(lambda: box.read("pids"))
    started.send_signal(signal.SIGTERM)
    started.communicate()
    assert (started.returncode, bool(nothing_is_left(box))) == (143, True)


@pytest.mark.parametrize(
    ("entry", "status", "message"),
    [
        ({"command": "nosuch"}, 3, "nosuch was not found on PATH="),
        ({"command": "${UNSET}/server"}, 3, "UNSET is not set"),
        ({"url": "http://127.0.0.1/"}, 2, 'it needs "type": "http"'),
        ({"type": "ws", "url": "ws://127.0.0.1/"}, 2, "only `stdio` and `http`"),
        ({"command": "x", "args": "y"}, 2, "needs a list for `args`"),
        ([], 2, "must be an object"),
    ],
)
def test_a_faulty_entry(box, entry, status, message):
    configure(box, it=entry)
    result = box.cli("mcp", "it")
    assert (result.exit_code, message in result.stderr) == (status, True)


def test_a_faulty_file(box):
    assert ".mcp.json" in box.cli("mcp", "it").stderr
    box.write(".mcp.json", '{"mcpServers": {\n"it": {},}}')
    assert ".mcp.json:2" in box.cli("mcp", "it").stderr


def test_without_the_sdk_the_message_says_how_to_get_it(box, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    result = box.cli("mcp", "it")
    assert (result.exit_code, "needs the extra payloadlint[mcp]; install it" in result.stderr) == (2, True)


def test_the_text_of_a_tool_that_wraps_it_and_the_project_folder(box):
    configure(box, ws=WORKSPACE | {"description": "a note"})
    assert box.output("!mcp__ws__project_dir --text") == f"in\n{box.work}"
    assert json.loads(box.cli("mcp", "ws", "project_dir").stdout) == {"result": f"in\n{box.work}"}


def test_a_missing_file_says_how_to_add_a_server(box):
    assert "claude mcp add --scope project" in box.cli("mcp", "ws").stderr


@pytest.mark.parametrize("field", ["headersHelper", "oauth", "cwd", "arg"])
def test_a_field_that_cannot_be_honoured_is_refused(box, field):
    configure(box, ws=WORKSPACE | {field: "x"})
    result = box.cli("mcp", "ws")
    assert (result.exit_code, f"unknown field `{field}`" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("query", "servers"), [("mcp__a__x", "a"), ("payloadlint mcp b x", "b"), ("read_screen x", "ab"), ("ls", "")]
)
def test_the_servers_that_a_tick_would_start_are_listed(box, query, servers):
    configure(box, a={"command": "a"}, b={"command": "b"}, web={"type": "http", "url": "http://127.0.0.1"})
    box.write("payload.md", f"!{query}\n")
    listed = box.cli("check", "--list-queries").stdout.splitlines()[1:]
    assert listed == [f"payload.md:1: (MCP server {name}) {name}" for name in servers]
