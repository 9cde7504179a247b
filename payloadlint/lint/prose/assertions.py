"""Judge any asserted clause, with a verb or without."""

from payloadlint.lint.prose.fragments import judge_fragment
from payloadlint.lint.prose.statements import COMPARISONS, Certainty, is_no_change, judge_statement, says_now, verb_index
from payloadlint.lint.prose.tokens import Token, tags_of


def judge_clause(tokens: list[Token], reporting: bool = False, premise: bool = False) -> Certainty:
    """`reporting`: it stands in a status report. `premise`: a pronoun in it points at something particular."""
    tags = tags_of(tokens)
    if is_no_change(tokens, tags):
        return Certainty.SURE
    if any(token.text in COMPARISONS for token in tokens) or ("habit" in tags and not says_now(tokens)):
        return Certainty.NONE
    index = verb_index(tokens)
    if index is None:
        return judge_fragment(tokens, tags, reporting)
    return judge_statement(tokens, index, reporting, premise)
