"""Judge any asserted clause, with a verb or without."""

from payloadlint.lint.prose.fragments import judge_fragment
from payloadlint.lint.prose.statements import (
    COMPARISONS,
    Certainty,
    is_no_change,
    judge_statement,
    says_now,
    verb_index,
)
from payloadlint.lint.prose.tokens import Tags, Token, tags_of


def judge_clause(tokens: list[Token], reporting: bool = False, premise: bool = False) -> Certainty:
    """`reporting`: it stands in a status report. `premise`: a pronoun in it points at something particular."""
    tags = tags_of(tokens)
    if is_no_change(tokens, tags):
        return Certainty.SURE
    if any(token.text in COMPARISONS for token in tokens) or _is_habitual(tokens, tags):
        return Certainty.NONE
    index = verb_index(tokens)
    if index is None:
        return judge_fragment(tokens, tags, reporting)
    return judge_statement(tokens, index, reporting, premise)


def _is_habitual(tokens: list[Token], tags: Tags) -> bool:
    """`runs every night` is how things go; in `is failing on every host` the same word only counts."""
    if says_now(tokens):
        return False
    if tokens[-1].text in ("daily", "weekly", "hourly", "monthly", "nightly") and len(tokens) > 2:
        return True
    under_way = "be" in tags and any(token.any("state") and token.text.endswith(("ing", " out")) for token in tokens)
    return any(token.any("habit") and not (under_way and token.text in ("every", "each")) for token in tokens)
