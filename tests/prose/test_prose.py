"""Each stage of reading and judging prose, by itself."""

from itertools import permutations

import pytest

import payloadlint
from payloadlint.config import data
from payloadlint.prose.claims.evidence import statement_evidence
from payloadlint.prose.claims.judge import find_claims, weigh
from payloadlint.prose.claims.layout import passage_evidence
from payloadlint.prose.claims.patterns import is_error
from payloadlint.prose.claims.statements import statements_in
from payloadlint.prose.grammar.passages import Scope
from payloadlint.prose.grammar.scopes import read_passages
from payloadlint.prose.grammar.tokens import Vocabulary, text_of
from tests.support import FRAME
from tests.tools.accuracy import CORPUS, read_cases


def tokens(text, words=None):
    return (words or Vocabulary(())).tokenize(text, 0, len(text))


def passages(text):
    return read_passages(payloadlint.parse(text))


def statements(text):
    return [statement for passage in passages(text) if passage.sentences for statement in statements_in(passage)]


def signs(statement):
    evidence = [*passage_evidence(statement.passage), *statement_evidence(statement)]
    return {(table, sign) for table, found in evidence for sign in found}


def claims(text):
    return [(text[slice(*claim.span)], claim.sure) for claim in find_claims(passages(text))]


@pytest.mark.parametrize(
    ("word", "tag"),
    [
        ("#41", "ref"),
        ("OPS-12", "ref"),
        ("3/4", "ratio"),
        ("1,284.5", "measured"),
        ("2026-03-04", "date"),
        ("30s", "duration"),
        ("<name>", "slot"),
        ("[DONE]", "weak-state"),
        ("in progress", "state"),
        ("pull requests", "pr"),
        ("currently", "dated"),
        ("✅", "tick"),
        ("`git log -5`", "command"),
    ],
)
def test_a_token_is_tagged_by_its_shape_and_its_lists(word, tag):
    text = f"see  {word} there"
    _, token, _ = tokens(text)
    assert tag in token.tags
    assert text[token.start : token.end] == word


def test_the_order_of_texts_never_matters():
    def tagged(text, words=None):
        return [(token.text, token.tags) for token in tokens(text, words)]

    texts = ["a 4- or 5-line paragraph", "4 PRs failing", "5- `4` [4 x] - etc. etc"]
    for order in permutations(texts):
        words = Vocabulary(())
        assert [tagged(text, words) for text in order] == [tagged(text) for text in order]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Page me if the\ngateway is down", 1),
        ("Verify that the tag is pushed and that all\n12 jobs are green", 1),
        ("CI: green\nQueue: empty", 2),
        ("Then act on the output\n4 PRs are waiting", 2),
        ("Then act on the output\nRestart the worker", 2),
    ],
)
def test_a_line_wraps_or_stands_alone(text, count):
    assert len(passages(text)) == count


@pytest.mark.parametrize(
    ("above", "scope"),
    [
        ("## Current status", "STATUS"),
        ("Done when:", "CRITERIA"),
        ("Reply in this format:", "SAMPLE"),
        ("Never:", "BANNED"),
        ("## Goals\n\n## Notes", "PLAIN"),
        (f"Verify the following:\n{FRAME.partition(':')[2]}", "PLAIN"),
    ],
)
def test_a_heading_or_a_lead_in_gives_a_scope(above, scope):
    assert passages(f"{above}\n- the gateway is up")[-1].scope.name == scope


@pytest.mark.parametrize(
    ("text", "moods"),
    [
        ("CI is red, so stop.", "STATEMENT ORDER"),
        ("If CI is red, the release is blocked.", "CONDITION SUPPOSED"),
        ("The PR is ready when CI is green.", "SUPPOSED CONDITION"),
        ("Rebase it so the branch is green.", "ORDER SUPPOSED"),
        ("Never merge.", "BAN"),
        ("Is CI red?", "QUESTION"),
        ("Summarise yesterday.", "ORDER"),
    ],
)
def test_each_clause_has_a_mood(text, moods):
    assert [clause.mood.name for clause in passages(text)[0].sentences[0].clauses] == moods.split()


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("CI: the build is still red", ("sentence", "ci", "the build", "red")),
        ("CI: red", ("value", "ci", "ci", "red")),
        ("| Job | State |\n|---|---|\n| backup | failed, twice |", ("value", "state", "backup", "failed")),
        ("Billing (done)", ("remark", "", "billing", "done")),
        ("4 PRs failing", ("phrase", "", "4 prs", "failing")),
        ("Chase PR #48, which is approved", ("sentence", "", "chase pr #48", "approved")),
    ],
)
def test_a_statement_has_parts(text, parts):
    last = statements(text)[-1]
    assert (last.form, text_of(last.label), text_of(last.subject), last.head.text) == parts


@pytest.mark.parametrize(
    "text",
    ["If CI is red, stop.", "Restart failed jobs.", "Is CI red?", "Done when:\n- CI is up", "Confirm:\n- [x] CI is up"],
)
def test_what_is_not_asserted_is_no_statement(text):
    assert [statement for statement in statements(text) if statement.head and statement.verb] == []


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("Monitor pass: 3 PRs blocked", True),
        ("Mention that PR 52 is still BLOCKED", True),
        ("- [ ] PR #41 is BLOCKED, keep waiting", True),
        ("The PR is blocked by lint", True),
        ("CI is red on main", True),
        ("Post that worker-2 is stuck", True),
        ("Goal: ship it. PR 41 is blocked.", True),
        ("- [ ] CI is green", False),
        ("The queue is empty on weekends", False),
        ("The PR is merged by the release bot", False),
        ("Stalled: the worker is idle", False),
        ("2 checks failing: rerun them", False),
        ("The tone is the same as before", False),
        ("This file is operational policy", False),
        ("The queue is paused at midnight", False),
        ("The branch is deployed on merge", False),
        ("If it passes, stop. Report that CI is green.", False),
        ("Coverage: 61%", False),
        ("PR 41 is red after the rebase", True),
        ("Phase 2 is complete only after review", False),
        ("Phase 2 is complete after review", False),
        ("## Keep quiet\n- The queue is empty", False),
    ],
)
def test_only_a_pattern_is_an_error(text, error):
    assert any(map(is_error, statements(text))) == error


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("- [x] Add a cache", ("line", "ticked")),
        ("## Completed\n- Seed script", ("line", "item-of-a-report")),
        ("Current phase: billing", ("label", "opens-with-a-time")),
        ("The import has finished", ("verb", "perfect")),
        ("A build is stale", ("subject", "generic")),
        ("Updated: 2026-03-04", ("value", "date")),
        ("Verdict: red or green", ("form", "choice")),
        ("[2026-03-04 09:30] Mailer up", ("line", "opens-with-a-date")),
        ("## Tone (revised 2026-03-04)", ("form", "edit-stamp")),
        ("Done when:\n- ✅ CI is green", ("line", "ticked-criterion")),
    ],
)
def test_a_statement_shows_its_signs(text, sign):
    assert sign in signs(statements(text)[-1])


def test_weights_add_up():
    line = data.table("weights")["line"]
    assert weigh(iter([("line", ["ticked", "item", "unheard-of"])])) == line["ticked"] + line["item"]


def test_every_weight_is_of_a_sign():
    texts = (case["text"] for path in CORPUS if path.parent.name == "hardcoded-state" for case in read_cases(path))
    seen = {sign for text in texts for statement in statements(text) for _, sign in signs(statement)}
    weighed = {sign for table in data.table("weights").values() if isinstance(table, dict) for sign in table}
    scopes = {f"{scope.name.lower()}-list" for scope in Scope}
    assert weighed - seen - scopes - data.table("words").keys() == set()


def test_a_doubtful_line_is_judged_by_its_neighbours():
    assert claims("## Notes\n- Users: 1,204") == []
    assert claims("## Notes\n- CI is red\n- Users: 1,204") == [("CI is red", True), ("Users: 1,204", False)]
    assert claims("- CI is red\n\n## Notes\n- Users: 1,204") == [("CI is red", True)]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("PR 7 is red, so wait.", [("PR 7 is red", True)]),
        ("Tests: 640 passed, 3 failed (lint).", [("Tests: 640 passed, 3 failed (lint)", False)]),
        ("- [x] Add a cache, then ship.", [("Add a cache, then ship", False)]),
        ("| PR | CI | Review |\n|-|-|-|\n| #7 | failing | pending |", [("#7 | failing | pending", True)]),
    ],
)
def test_a_claim_covers_its_own_words_once(text, found):
    assert claims(text) == found


@pytest.mark.parametrize(
    ("text", "scope"),
    [
        ("# Health monitor\n- the gateway is up", "STATUS"),
        ("# Health monitor\n## Notes\n- the gateway is up", "PLAIN"),
        ("## Status\n### Gateway\n- it is up", "STATUS"),
        ("## Refresh the status\n- the gateway is up", "PLAIN"),
        ("## Changelog\n- Added a step", "SAMPLE"),
    ],
)
def test_a_report_reaches_no_further_than_it_says(text, scope):
    assert passages(text)[-1].scope.name == scope


def test_an_aside_in_a_list_item_is_no_statement_of_its_own():
    (statement,) = statements("## Powers\n- Package upgrades (apt, pip)")
    assert text_of(statement.words) == "package upgrades"


def test_a_sentence_gives_one_warning():
    text = "The site currently has 12 pages, and 3 of 5 posts are already written."
    assert len(claims(text)) > 1
    (finding,) = payloadlint.check(text, select=["hardcoded-state"])
    assert (finding.column, finding.end_column) == (1, len(text))
