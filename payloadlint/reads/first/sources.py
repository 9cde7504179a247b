"""Files that hold state, and texts that are as fixed as the prompt itself."""

from payloadlint.prose.grammar.tokens import Token
from payloadlint.reads.first.vocabulary import matches, words


def names_a_state_file(tokens: list[Token]) -> bool:
    paths = (token.text for token in tokens if _is_a_file(token))
    return any(matches("state-file", path) or not matches("standing-file", path.rpartition("/")[2]) for path in paths)


def names_only_standing_texts(tokens: list[Token]) -> bool:
    """`CLAUDE.md` or `the guide`, but not `CLAUDE.md and the open issues`."""
    if names_a_state_file(tokens) or not any(token.text in words("standing") or _is_a_file(token) for token in tokens):
        return False
    return not any(token.any("pr", "queue", "issue", "git") and not token.any("name") for token in tokens)


def _is_a_file(token: Token) -> bool:
    return "." in token.text and matches("file", token.text)
