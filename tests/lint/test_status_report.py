"""Many claim lines in one prompt are errors together."""

import json

import pytest

import payloadlint
from tests.support import FRAME, front_matter

ITEMS = [f"- [x] Add the {name}" for name in ("parser", "lexer", "cache", "importer", "exporter", "search page")]
OPENING = f"{FRAME}\n!cat plan.txt\n\n"
# The lines of a report need not be neighbours.
REPORT = OPENING + "\n".join(ITEMS[:3]) + "\n\n## Later\n\nBe brief.\n\nBe kind.\n\n" + "\n".join(ITEMS[3:]) + "\n"


def levels(text, **options):
    return [finding.severity for finding in payloadlint.check(text, select=["hardcoded-state"], **options)]


@pytest.fixture
def report(box):
    box.write("plan.txt", "Add a login page.\n")
    box.write("payload.md", REPORT)
    return box


@pytest.mark.parametrize("host", ["payloadlint", "verbatim", "skill"])
def test_six_lines_are_errors_and_five_are_warnings(host):
    assert levels("\n".join(ITEMS), host=host) == ["error"] * 6
    assert levels("\n".join(ITEMS[:5]), host=host) == ["warning"] * 5


def test_claims_on_one_line_count_once():
    assert set(levels("Tests: 212 passing. " * 8)) == {"warning"}


def test_a_suppressed_line_does_not_count():
    assert levels(REPORT.replace("lexer", "lexer <!-- payloadlint: ignore hardcoded-state -->")) == ["warning"] * 5


def test_the_severity_setting_lowers_a_report():
    assert levels(front_matter(severity={"hardcoded-state": "warning"}) + REPORT) == ["warning"] * 6


def test_the_terminal_shows_one_finding_for_each_prompt(report):
    report.write("other.payload.md", REPORT + "\nPR 41 is blocked.\n")
    checked = report.cli("check", "payload.md", "other.payload.md")
    assert checked.exit_code == 1
    assert checked.stdout.count("[hardcoded-state]") == checked.stdout.count("a status report: lines") == 2
    assert "2 errors, 0 warnings" in checked.stdout


def test_programs_and_the_baseline_get_each_line(report):
    findings = json.loads(report.cli("check", "payload.md", "--format", "json").stdout)["findings"]
    assert [(each["severity"], each["in_report"]) for each in findings] == [("error", True)] * 6
    (run,) = json.loads(report.cli("check", "payload.md", "--format", "sarif").stdout)["runs"]
    assert [result["level"] for result in run["results"]] == ["error"] * 6
    assert "Recorded 6 findings" in report.cli("check", "payload.md", "--write-baseline").stdout
    assert report.cli("check", "payload.md").exit_code == 0
    report.write("payload.md", REPORT + "- [x] Add the mailer\n")
    checked = report.cli("check", "payload.md")
    assert (checked.exit_code, checked.stdout.count("[hardcoded-state]")) == (1, 1)
    assert "mailer" in checked.stdout


def test_it_stops_no_tick_unless_a_line_is_an_error_by_itself(report):
    rendered = report.cli("render", "payload.md")
    assert rendered.exit_code == 0
    assert ITEMS[0] in rendered.stdout
    report.write("payload.md", REPORT + "\nPR 41 is blocked.\n")
    assert report.cli("render", "payload.md").exit_code == 1


def test_rewrite_keeps_its_lines(report):
    assert all(item in report.cli("rewrite", "payload.md").stdout for item in ITEMS)


def test_a_title_alone_does_not_make_a_report_of_a_checklist():
    faults = ["Unused imports", "Magic numbers", "Empty handlers", "Long functions", "Odd names", "Leaky handles"]
    checklist = "Audit each change.\n\n## Broken Logic\n\n" + "".join(f"- {fault} in code.\n" for fault in faults * 2)
    assert "error" not in levels(checklist, host="verbatim")


def test_another_hosts_prompt_in_another_language_gets_only_errors():
    text = "Leia o arquivo de tarefas e escolha uma delas para fazer hoje.\n\n" * 16 + "\n- Versão: ✅ 5.0\n"
    assert (levels(text), levels(text, host="verbatim")) == (["warning"], [])
    assert levels(text + "\n".join(ITEMS), host="verbatim") == ["error"] * 7


@pytest.mark.parametrize(
    ("host", "paragraphs", "found"), [("verbatim", 5, 2), ("verbatim", 20, 1), ("payloadlint", 20, 2)]
)
def test_a_long_prompt_of_another_hosts_gets_only_clear_claims(host, paragraphs, found):
    text = "The latest commit is 7be41d0.\n\n" + "Be brief.\n\n" * paragraphs + ITEMS[0]
    assert levels(text, host=host) == ["warning"] * found
