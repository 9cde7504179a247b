import pytest
from freezegun import freeze_time

from tests.repositories import commit, forbid_git
from tests.support import CLEAN

CLAIM = "PR 41 is blocked.\n"


@pytest.fixture
def aged(box):
    box.write("payload.md", CLEAN + CLAIM)
    for day in ("2026-01-01", "2026-01-05", "2026-01-09"):
        commit(box, day)
    with freeze_time("2026-02-10"):
        yield box


def ages(box, *arguments):
    return [finding.get("unchanged_since") for finding in box.findings(*arguments)]


def test_a_claim_says_how_long_it_has_stood(aged):
    (finding,) = aged.findings()
    assert (finding["unchanged_since"], finding["unchanged_commits"]) == ("2026-01-01", 2)
    assert "(unchanged for 40 days and 2 commits)" in aged.cli("check").stdout


def test_each_line_has_its_own_age_and_an_uncommitted_one_has_none(aged):
    aged.write("payload.md", CLEAN + "PR 40 is merged.\n\n" + CLAIM)
    commit(aged, "2026-02-09")
    aged.write("payload.md", CLEAN + "PR 39 is closed.\n\nPR 40 is merged.\n\n" + CLAIM)
    assert ages(aged) == [None, "2026-02-09", "2026-01-01"]


def test_the_age_outlasts_a_rename_and_new_line_ends(aged):
    aged.git("mv", "--", "payload.md", "-é a.payload.md")
    commit(aged, "2026-02-01")
    aged.write("-é a.payload.md", "\ufeff" + (CLEAN + CLAIM).replace("\n", "\r\n"))
    assert ages(aged) == ["2026-01-01"]


def test_a_status_report_gives_its_oldest_line(aged):
    aged.write("payload.md", CLEAN + CLAIM + "".join(f"\nPR {number} is merged.\n" for number in range(50, 70)))
    commit(aged, "2026-02-09")
    assert "the oldest is unchanged for 40 days and 3 commits" in aged.cli("check").stdout


def test_a_shallow_clone_or_no_git_leaves_it_out(aged):
    aged.git("clone", "--depth", "1", f"file://{aged.work}", "../shallow")
    assert ages(aged, "../shallow/payload.md") == [None]
    forbid_git(aged)
    assert ages(aged) == [None]


def test_the_baseline_does_not_depend_on_it(aged):
    aged.cli("check", "--write-baseline")
    commit(aged, "2026-02-09")
    assert aged.findings() == []
    assert "unchanged" not in aged.read(".payloadlint-baseline.json")


def test_history_is_not_read_without_a_claim_or_before_a_tick(aged):
    forbid_git(aged)
    aged.write("sound.payload.md", CLEAN + "Read payload.md.\n")
    assert (aged.findings("sound.payload.md"), aged.read("asked")) == ([], "")
    aged.write("payload.md", CLEAN + CLAIM + "\nRead gone.md.\n")
    assert aged.cli("render", "payload.md").exit_code == 1
    # The help's query names the repository, which takes no history.
    assert all("remote.origin.url" in line for line in aged.read("asked").splitlines())
