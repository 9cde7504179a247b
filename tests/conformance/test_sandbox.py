"""The sandbox keeps its promises."""

from tests.conformance.tools import ROOT


def test_it_has_only_loopback(sandbox):
    result = sandbox.run("python", "-c", "import socket; print(socket.if_nameindex())")
    assert result.stdout == "[(1, 'lo')]\n"


def test_no_variable_of_ours_gets_in(sandbox, monkeypatch):
    monkeypatch.setenv("SOME_KEY", "ours")
    variables = dict(line.split("=", 1) for line in sandbox.run("env").stdout.splitlines())
    assert variables.keys() == {"HOME", "LANG", "PATH", "SHELL"}
    assert variables["HOME"] == "/sandbox/home"


def test_it_sees_its_own_folder_and_not_ours(sandbox, box):
    ours = box.write("settings", "ours")
    result = sandbox.shell(f"echo made > ~/file; test -e {ours} || echo hidden; test -w {ROOT} || echo read-only")
    assert result.stdout.split() == ["hidden", "read-only"]
    assert sandbox.read(sandbox.home / "file") == "made\n"


def test_payloadlint_runs_in_it(sandbox):
    assert sandbox.shell("payloadlint init && payloadlint check --strict payload.md").returncode == 0
