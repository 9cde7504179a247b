"""A loop stays itself when its payload is named, moved or deployed anew."""

import json
import os
import shutil

import pytest

from tests.support import Monitor


def loops(box):
    listed = json.loads(box.cli("status", "--format", "json").stdout)["loops"]
    return [(loop["name"] or os.path.relpath(loop["path"]), loop["cycle"], loop["state"]) for loop in listed]


def run(box, path, *flags):
    return box.cli("run", path, *flags, "--", "agent")


@pytest.fixture
def loop(box):
    parked = Monitor(box, cwd=str(box.work))
    parked.run()
    box.cli("park", "payload.md")
    return parked


def test_a_renamed_payload_stays_parked_and_keeps_its_history(box, each_store, loop):
    os.rename("payload.md", "queue.md")
    assert "parked by hand" in run(box, "queue.md", "--dry-run").stderr
    assert loops(box) == [("payload.md", 1, "parked")]
    run(box, "queue.md")
    assert (loops(box), loop.calls) == ([("queue.md", 2, "parked")], 1)
    assert "- cycle: 1\n" in box.cli("show", "queue.md").stdout


def test_a_copy_an_edit_and_other_values_are_new_loops(box, loop):
    shutil.copy("payload.md", "copy.md")
    run(box, "copy.md")
    os.rename("payload.md", "moved.md")
    box.write("edited.md", box.read("moved.md") + "More.\n")
    run(box, "edited.md")
    run(box, "moved.md", "--set", "a=1")
    assert [cycle for _, cycle, _ in loops(box)] == [1, 1, 1, 1]


def test_a_loop_with_a_past_of_its_own_takes_over_no_other(box, loop):
    shutil.copy("payload.md", "copy.md")
    run(box, "copy.md")
    os.remove("payload.md")
    run(box, "copy.md")
    assert loops(box) == [("copy.md", 2, "ok"), ("payload.md", 1, "parked")]


def test_a_name_takes_over_the_paths_loop_and_then_goes_anywhere(box, each_store, loop):
    run(box, "payload.md", "--name", "queue")
    box.write("elsewhere/new.md", box.read("payload.md").replace("{", '{"name": "queue", ', 1))
    run(box, "elsewhere/new.md")
    assert loops(box) == [("queue", 3, "parked")]
    assert box.cli("resume", "queue").stdout == "Resumed queue.\n"
    assert "did you mean `queue`" in box.cli("log", "qeue").stderr


@pytest.mark.parametrize("from_inside", [False, True])
def test_a_deploy_that_repoints_a_link(box, monkeypatch, from_inside):
    Monitor(box, cwd=str(box.work))
    for release in ("1", "2"):
        box.write(f"{release}/payload.md", box.read("payload.md") + f"Release {release}.\n")
        (box.work / "current").unlink(missing_ok=True)
        (box.work / "current").symlink_to(release)
        with monkeypatch.context() as shell:
            if from_inside:
                shell.chdir("current")
                shell.setenv("PWD", str(box.work / "current"))
            run(box, "payload.md" if from_inside else "current/payload.md")
    assert loops(box) == [("2/payload.md", 2, "ok")]


def test_a_named_payload_that_breaks_fails_its_own_loop(box):
    loop = Monitor(box, name="queue")
    loop.run()
    box.write("payload.md", "---\npayloadlint: {name: queue, kep: 1}\n---\n")
    assert (loop.run().exit_code, loops(box)) == (2, [("queue", 1, "failing")])


@pytest.mark.parametrize("name", ["a b", "../x", "a:b", "é", "-x", "x" * 65, "a\nb", ""])
def test_an_odd_name_is_refused(box, loop, name):
    result = loop.run(f"--name={name}")
    assert (result.exit_code, "is not a name" in result.stderr, len(loops(box))) == (2, True, 1)


@pytest.mark.parametrize(("new_path", "result"), [("a/moved.md", "done"), ("b/payload.md", "sent")])
def test_being_done_does_not_move_to_another_folder(box, new_path, result):
    Monitor(box, "!ls", until="find . -name finished", progress="true")
    text = box.read("payload.md")
    box.write("a/finished", "")
    run(box, str(box.write("a/payload.md", text)))
    shutil.rmtree("a")
    box.write(new_path, text)
    assert ("would be sent" in run(box, new_path, "--dry-run").stderr) == (result == "sent")
    box.cli("run", new_path, "--", "echo", "OUTCOME: dispatch x")
    assert [tick["result"] for tick in box.json_lines("log", new_path)] == ["done", result]


@pytest.mark.parametrize(("new_path", "is_said"), [("a/moved.md", False), ("b/payload.md", True)])
def test_a_takeover_from_another_folder_is_said(box, new_path, is_said):
    Monitor(box, "!ls")
    run(box, str(box.write("a/payload.md", box.read("payload.md"))))
    os.remove("a/payload.md")
    box.write(new_path, box.read("payload.md"))
    said = [f"continues the loop of {box.work}/a/payload.md" in run(box, new_path).stderr for _ in range(2)]
    assert said == [is_said, False]


def test_two_payloads_with_one_name_are_told_so(box):
    Monitor(box, name="queue").run()
    box.write("other.md", box.read("payload.md") + "Another job.\n")
    assert "payload.md has the name `queue` too" in run(box, "other.md").stderr
    box.write("other.md", box.read("other.md") + "An edit.\n")
    assert run(box, "other.md").stderr == ""


@pytest.mark.parametrize("first", ["a", "b/nested"])
def test_a_namesake_in_another_repository_is_said_and_is_not_done(box, first):
    Monitor(box, "!ls", name="plan", until="test -f finished", progress="true")
    for folder in (first, "b"):
        box.write(f"{folder}/payload.md", box.read("payload.md"))
        box.git("init", "-q", folder)
    box.write(f"{first}/finished", "")
    run(box, f"{first}/payload.md")
    assert "would be sent" in run(box, "b/payload.md", "--dry-run").stderr
    result = box.cli("run", "b/payload.md", "--", "echo", "OUTCOME: dispatch x")
    assert f"{first}/payload.md has the name `plan` too" in result.stderr
    assert [tick["result"] for tick in box.json_lines("log", "plan")] == ["done", "sent"]
