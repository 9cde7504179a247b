import pytest

import payloadlint


@pytest.mark.parametrize(
    ("claim", "query"),
    [
        ("acme/web#930 has merge conflicts.", "!gh pr view 930 -R acme/web"),
        ("MR !12 is blocked.", "!glab mr view 12"),
        ("Issue #66 remains open.", "!gh issue view 66"),
        ("Working tree: dirty", "!git status"),
        ("pane:12 is stalled", "!payloadlint panes"),
        ("`out/report.csv` is still empty.", "!ls -l out/report.csv"),
        ("No new commits since the last tick.", "!git log --oneline --since=<last-action-timestamp>"),
    ],
)
def test_the_help_names_a_query_for_that_claim(claim, query):
    assert query in payloadlint.check(claim, select=["hardcoded-state"])[0].help
