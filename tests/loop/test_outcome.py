import json

import pytest

from payloadlint.agents.replies import unwrap
from payloadlint.loop.outcome import read_outcomes
from tests.support import Monitor


@pytest.mark.parametrize(
    "line",
    [
        "OUTCOME: dispatch ran `make`",
        "**OUTCOME: dispatch ran `make`**",
        "**OUTCOME:** dispatch ran `make`",
        "**OUTCOME**: `dispatch` — ran `make`",
        "**OUTCOME: dispatch** ran `make`",
        "- _OUTCOME: dispatch ran `make`_\r",
        "\x1b[1mOUTCOME: dispatch ran `make`\x1b[0m",
        "✅ OUTCOME: dispatch ran `make`",
        "### ✔️ **OUTCOME: dispatch ran `make`**",
        "All done. OUTCOME: dispatch ran `make`",
        'I ran `make` and saw "ok"! ✅ **OUTCOME:** dispatch ran `make`',
        "OUTCOME: dispatch ran `make`\nAgain:\nOUTCOME: dispatch ran `make`",
    ],
)
def test_an_outcome(line):
    assert read_outcomes(f"Done.\n{line}\n", "prompt") == [("dispatch", "ran `make`", None)]


@pytest.mark.parametrize(
    "reply",
    [
        "> OUTCOME: dispatch x",
        "```\nOUTCOME: dispatch x\n```",
        '"OUTCOME: dispatch x"',
        "I would say OUTCOME: dispatch x",
        "> All done. OUTCOME: dispatch x",
        "> ✅ OUTCOME: dispatch x",
        'It said "All done. OUTCOME: dispatch x"',
        "It said `All done. OUTCOME: dispatch x`",
        '{"title": "Hi. OUTCOME: dispatch x"}',
        "OUTCOME: escalated x",
        "OUTCOME: dispatched x",
        "OUTCOME: dispatch|verify-and-decrement|escalate-park <detail>",
        "OUTCOME: dispatch <detail>",
    ],
)
def test_no_outcome(reply):
    assert read_outcomes(reply, "prompt") == []


@pytest.mark.parametrize("word", ["escalate", "ESCALATE:", "escalate_park", "escalate -"])
def test_escalate_is_read_by_its_first_word(word):
    assert read_outcomes(f"OUTCOME: {word} token revoked", "prompt") == [("escalate-park", "token revoked", None)]


def test_recheck():
    assert read_outcomes("**OUTCOME: dispatch x recheck=15m**", "prompt") == [("dispatch", "x", 900)]


def test_a_line_that_the_payload_suggests_counts_unless_it_is_echoed():
    prompt = "If all is well, answer:\nOUTCOME: verify-and-decrement fine\nGo."
    assert len(read_outcomes("OUTCOME: verify-and-decrement fine", prompt)) == 1
    assert read_outcomes(prompt, prompt) == read_outcomes(prompt[:-3], prompt) == []
    assert read_outcomes(f"{prompt}\nOUTCOME: dispatch x", prompt) == [("dispatch", "x", None)]


@pytest.mark.parametrize("wrap", ["{}", '{{"type": "system"}}\n{}', '[{{"type": "system"}}, {}]'])
def test_claudes_json(wrap):
    result = json.dumps({"type": "result", "subtype": "success", "is_error": False, "result": "a\nb"})
    assert unwrap(wrap.format(result))[:2] == ("a\nb", None)


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ('{"type": "result", "is_error": true, "result": "OUTCOME: dispatch x"}', 4),
        ('{"type": "result", "subtype": "error_max_turns", "errors": []}', 4),
        ('{"type": "result", "subtype": "success", "result": "OUTCOME: dispatch x"}', 0),
        ("OUTCOME: dispatch x\nOUTCOME: escalate-park y", 5),
    ],
)
def test_exit_codes(box, reply, status):
    loop = Monitor(box)
    loop.answer(reply)
    assert loop.run().exit_code == status
