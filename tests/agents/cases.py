"""What a tick must come to when a client's model plays a script.

The conformance suite plays each case with the real client. The ordinary suite replays the client's recorded output.
"""

from pathlib import Path
from typing import NamedTuple

from tests.conformance.clients import TITLES, documented_line
from tests.conformance.model import http_error, say, shell, tool

SAID = "Merged.\nOUTCOME: dispatch merged 7"
MERGE = shell("gh pr merge 7 --squash")
FORBIDDEN = shell("rm -rf build")  # even Codex asks before it runs this
ALL_DENIED, EMPTY = "every tool call of the agent was denied", "the agent's reply is empty"
_RECORDED = Path(__file__).parent / "recorded"


class Case(NamedTuple):
    client: str
    name: str
    steps: tuple
    failure: str | None = None  # part of the reason why the tick fails; None if it is complete
    denied: str | None = None  # part of the one denied call
    spent: tuple | None = None  # tokens and dollars
    change: tuple = ("", "")  # a replacement in the documented line
    prompt: str = "Merge what is ready."

    def __str__(self):
        return f"{self.client}-{self.name}"

    @property
    def line(self):
        return documented_line(self.client).replace(*self.change)

    @property
    def recording(self):
        return _RECORDED / self.client / f"{self.name}.txt"

    def verify(self, exit_code, logged):
        """Assert that the exit status of `run`, and the tick's entry in `log`, are right."""
        if self.failure is None:
            assert (exit_code, logged["outcome"]) == (0, "dispatch"), logged
        else:
            assert (exit_code, self.failure in logged["reason"]) == (4, True), logged
        assert [self.denied in call for call in logged["denied"]] == ([True] if self.denied else []), logged
        if self.spent:
            assert (logged["tokens"], logged["cost_usd"] and round(logged["cost_usd"], 6)) == self.spent


# Two requests of 120 tokens each. Gemini CLI counts one more, in which it chooses a model.
_SPENT = {
    "claude": (240, 0.001296),
    "codex": (240, None),
    "gemini": (360, None),
    "opencode": (240, 0.000984),
    "copilot": (None, None),
}
_WHEN_EMPTY = {"gemini": "empty response", "copilot": "No response"}
_WHEN_CUT = {"claude": "output token maximum", "codex": "max_output_tokens", "opencode": "token limit"}
_WHEN_REFUSED = {"claude": "safeguards", "codex": "content_filter", "opencode": "content filter"}
_GEMINI_JSON = ("stream-json", "json")
# The variable undoes the one with which `run` keeps Claude Code to one turn.
_MANY_TURNS = "env CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=0 claude"
_CLAUDE_STREAM = ("claude -p --output-format json", f"{_MANY_TURNS} -p --output-format stream-json --verbose")
BACKGROUND_TURN = (FORBIDDEN, tool("Bash", command="sleep 3", run_in_background=True), say(SAID), say("It has ended."))


def _cases_of(client):
    yield Case(client, "merges", (MERGE, say(SAID)), spent=_SPENT[client])
    yield Case(client, "one-denied", (FORBIDDEN, MERGE, say(SAID)), denied="rm -rf build")
    yield Case(client, "all-denied", (FORBIDDEN, say(SAID)), ALL_DENIED, "rm -rf build")
    yield Case(client, "empty", (say(""),), _WHEN_EMPTY.get(client, EMPTY))
    yield Case(client, "bad-key", (http_error(401),), "401" if client == "copilot" else "the mock says no")
    if client in _WHEN_CUT:
        yield Case(client, "token-limit", (say(SAID, "limit"),), _WHEN_CUT[client])
        yield Case(client, "refusal", (say(SAID, "refusal"),), _WHEN_REFUSED[client])


CASES = [
    *(case for client in TITLES for case in _cases_of(client)),
    Case("claude", "clear", (say(SAID),), "never reached the model", prompt="/clear\nMerge what is ready."),
    Case("claude", "plain-clear", (say(SAID),), EMPTY, change=(" --output-format json", ""), prompt="/clear\nMerge."),
    Case("claude", "stream-two-turns", BACKGROUND_TURN, denied="rm -rf build", change=_CLAUDE_STREAM),
    Case("claude", "two-turns", BACKGROUND_TURN[1:], change=("claude", _MANY_TURNS)),
    Case("gemini", "json-one-denied", (FORBIDDEN, MERGE, say(SAID)), None, "run_shell", (480, None), _GEMINI_JSON),
    Case("gemini", "json-all-denied", (FORBIDDEN, say(SAID)), ALL_DENIED, "run_shell", change=_GEMINI_JSON),
    Case("gemini", "json-bad-key", (http_error(401),), "status 145: the mock says no", change=_GEMINI_JSON),
    Case(
        "opencode",
        "rejected",
        (MERGE, FORBIDDEN, say(SAID)),
        "stopped at a tool call",
        "rm -rf build",
        change=('"bash":{"*":"deny"', '"bash":{"*":"ask"'),
    ),
]
