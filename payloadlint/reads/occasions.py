"""Which of a prompt's words hold on every tick, as opposed to in an example, a ban or a special case."""

import re
from collections.abc import Iterator

from payloadlint.lint.analysis import Analysis
from payloadlint.payload.model import Payload
from payloadlint.prose.grammar.clauses import Mood
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.sentences import Sentence

_A_SPECIAL_CASE = (
    r"(?i)\W*(?:if\b|unless|otherwise|on (?:fail|error)|in case|troubleshoot|when (?!you wake|trigger|invok|this))"
)
_CONDITIONS = ("if", "when", "unless", "once", "only if", "in case")
# `If it exists` and `when you wake` rule out no tick.
_NO_REAL_CONDITION = r"(?i)\b(?:each|every|wake|woken|triggered|invoked|fires|starts?|exists?|present)\b"
_AFTER_WORK = r"(?i)(?<!look )\bafter (?!wak)|\bbefore (?:you |each |every )?(?:commit|push|merg|finish|mark|declar)"
_NOT_THE_AGENTS = r"(?i)\bused to\b|\b(?:tell|ask|remind|instruct)\b.* to "


def passages_for_every_tick(analysis: Analysis) -> Iterator[Passage]:
    outer: list[tuple[int, bool]] = []  # the depth of each enclosing heading or item, and whether it is a special case
    for passage in analysis.passages:
        line = passage.line
        depth = line.level - 7 if line.level else line.indent + bool(line.marker)
        while outer and outer[-1][0] >= depth:
            outer.pop()
        excluded = passage.scope is Scope.BANNED or (passage.scope is Scope.SAMPLE and passage.direct)
        if not excluded and not any(special for _, special in outer):
            yield passage
        is_a_title = line.level == 1 and passage is analysis.passages[0]
        is_a_parent = (line.level and not is_a_title) or line.marker or passage.ends_in_colon
        outer.append((depth, bool(is_a_parent) and leads_to_a_special_case(analysis.payload, passage)))


def leads_to_a_special_case(payload: Payload, passage: Passage) -> bool:
    """Whether what stands under this passage is conditional, banned or an example."""
    if not passage.sentences:
        return False
    sentence = passage.sentences[0 if passage.line.level else -1]
    banned = passage.ends_in_colon and any(clause.mood is Mood.BAN for clause in sentence.clauses)
    sample = "sample" in sentence.tags and not sentence.orders()
    return banned or sample or opens_a_special_case(payload.text_at(sentence.span))


def opens_a_special_case(text: str) -> bool:
    return re.match(_A_SPECIAL_CASE, text) is not None


def is_conditional_at(payload: Payload, sentence: Sentence, offset: int) -> bool:
    """Whether its own sentence ties this place to a condition, to someone else, or to work that is still to be done."""
    if re.search(_NOT_THE_AGENTS, payload.source.text[max(sentence.span.start, offset - 200) : offset]):
        return True
    for clause in sentence.clauses:
        governs = clause.mood is Mood.CONDITION and clause.opener in _CONDITIONS and clause.span.end <= offset
        if governs and not re.search(_NO_REAL_CONDITION, payload.text_at(clause.span)):
            return True
    return sentence.tokens[0].any("otherwise") or re.search(_AFTER_WORK, payload.text_at(sentence.span)) is not None
