"""What becomes of a sentence that makes a claim: it goes, loses a clause, or turns into a condition."""

import re
from typing import NamedTuple

from payloadlint.prose.grammar.clauses import Clause, Mood
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import Token, has_word, span_of, wordset
from payloadlint.prose.grammar.verbs import has_finite_verb
from payloadlint.rewrite.wording import STATUSES, in_lower_case, outside_marks, subject_end, unpaired_marks
from payloadlint.text.source import Span
from payloadlint.text.splice import Edit, insertion, replacement

_OBLIGING = wordset("must should shall mustn't shouldn't need_to have_to ought")
_LOOKING = wordset("check verify confirm re-check recheck see look read watch monitor")
_HOLDING = wordset("skip wait waiting ignore hold hold_off leave stop")
_REFERRING = wordset("it its they them their")
# Without the claim, these words would mean nothing.
_WATCHES_IT = r"(?i)\W+(?:but )?(?:if|when|once|until) (?:that|this) (?:changes|is no longer)"


class Cure(NamedTuple):
    edits: list[Edit]
    stale: Span  # the words that it deals with
    is_a_condition: bool = False  # they live on as one
    is_a_reason: bool = False  # the author's own `since` or `so` made them a premise
    is_whole: bool = False  # nothing is left of the sentence
    orphan: Sentence | None = None  # the one after it, which no longer has it to lean on


def instructs(sentence: Sentence) -> bool:
    return any(_instructs(sentence, clause) for clause in sentence.clauses)


def orders_after(sentences: list[Sentence], claim: Span) -> bool:
    clauses = ((sentence, clause) for sentence in sentences for clause in sentence.clauses)
    return any(clause.span.start >= claim.end and _instructs(sentence, clause) for sentence, clause in clauses)


def may_lean(sentence: Sentence) -> bool:
    """Whether an order reads like the consequence of what stood before it."""
    holds_back = _holds_back(sentence.clauses[0]) and not sentence.conditional
    return instructs(sentence) and (holds_back or has_word(sentence.tokens[:8], _REFERRING))


def _holds_back(order: Clause) -> bool:
    if order.mood is Mood.BAN:
        return order.tokens[0].text != "never"
    return has_word(order.tokens[:2], _HOLDING)


def _instructs(sentence: Sentence, clause: Clause) -> bool:
    if _is_a_label(sentence, clause):
        return False
    needless = has_word(clause.tokens[:3], ("need", "point")) and clause.tokens[0].any("negation")
    # In `Check whether…` and `Wait until…` the verb is a clause by itself.
    is_a_lone_verb = len(clause.tokens) == 1 and clause.tokens[0].any("verb", "checking") and sentence.conditional
    return is_a_lone_verb or clause.mood in (Mood.ORDER, Mood.BAN) or has_word(clause.tokens, _OBLIGING) or needless


def _is_a_label(sentence: Sentence, clause: Clause) -> bool:
    """`Build: passing` and `Test count: 12` open with a word that could be a verb, and `Skip it: …` with a real one."""
    clauses, words = sentence.clauses, clause.tokens
    if clause is not clauses[0] or len(clauses) < 2 or clauses[1].link != "colon" or len(words) > 3:
        return False
    is_a_noun = clause.mood is not Mood.ORDER or len(words) == 1 or words[-1].any("status", "figure", "weak-state")
    return is_a_noun and not _holds_back(clause) and clause.mood is not Mood.BAN


def cure(text: str, sentence: Sentence, claims: list[Span], following: Sentence | None, source: str) -> Cure | None:
    """None if the claim cannot be told apart from an instruction. `source` is what a condition will look at."""
    clauses = sentence.clauses
    stale = _first_stale_run(sentence, claims)
    if not stale:
        return None
    first, span = clauses[stale.start], Span(clauses[stale.start].span.start, clauses[stale[-1]].span.end)
    before = [clause for clause in clauses[: stale.start] if _instructs(sentence, clause)]
    # What follows `so` is kept even if its verb is one that we do not know.
    after = [clause for clause in clauses[stale.stop :] if clause.link == "result" or _instructs(sentence, clause)]
    if first.link == "reason" and (before or not any(has_finite_verb(each.tokens) for each in clauses[: stale.start])):
        return _reason_as_condition(text, sentence, first, source)
    if re.match(_WATCHES_IT, text[span.end : span.end + 40]):
        return None
    if (brackets := _brackets_around(sentence, span)) and not any(map(brackets.__contains__, _starts(after))):
        return _cut(text, Span(len(text[: brackets.start].rstrip()), brackets.stop), span)
    if after and not before:
        return _before_an_order(text, sentence, stale, after[0], source)
    if before:
        return _after_an_order(text, sentence, stale, before[-1], source)
    if _says_more(clauses, stale):
        return _without_clauses(text, sentence, stale)
    return _alone(text, sentence, following, source)


def _starts(clauses: list[Clause]) -> list[int]:
    return [clause.span.start for clause in clauses]


def _first_stale_run(sentence: Sentence, claims: list[Span]) -> range:
    """The places of the first clauses in a row that are claimed and give no order."""
    found: list[int] = []
    for index, clause in enumerate(sentence.clauses):
        claimed = any(claim.start < clause.span.end and clause.span.start < claim.end for claim in claims)
        if claimed and not _instructs(sentence, clause):
            found.append(index)
        elif found:
            break
    return range(found[0], found[-1] + 1) if found else range(0)


def _brackets_around(sentence: Sentence, span: Span) -> range | None:
    opened: list[Token] = []
    for token in sentence.tokens:
        if token.raw == "(":
            opened.append(token)
        elif token.raw == ")" and opened:
            start = opened.pop().start
            if sentence.span.start < start < span.start and span.end <= token.end:
                return range(start, token.end)
    return None


def _says_more(clauses: list[Clause], stale: range) -> bool:
    """Whether another statement stands beside the claim, as opposed to its details."""
    beside = clauses[stale.start if stale.start else stale.stop :][:1]
    if not beside or not (beside[0].detached or beside[0].link in ("and", "stop", "aside")):
        return False
    others = [*clauses[: stale.start], *clauses[stale.stop :][:1]]
    is_a_detail = (clause.tokens[0].any("pronoun", "number", *STATUSES) or len(clause.tokens) < 3 for clause in others)
    return any(clause.mood is Mood.CONDITION and clause.detached for clause in others) or not all(is_a_detail)


def _reason_as_condition(text: str, sentence: Sentence, reason: Clause, source: str) -> Cure:
    """`Since X, do Y` and `Do Y because X`."""
    opener = next(
        token for token in reversed(sentence.tokens) if token.text == reason.opener and token.end <= reason.span.start
    )
    condition = _condition(source, reason.tokens, capital=opener.raw[0].isupper())
    comma = 2 * (
        text[opener.start - 2 : opener.start] == ", " and instructs(sentence) and reason is sentence.clauses[-1]
    )
    that = reason.tokens[0] if (opener.text, reason.tokens[0].text) == ("considering", "that") else opener
    edits = [replacement(opener.start - comma, that.end, " " * bool(comma) + condition)]
    return Cure(edits, reason.span, is_a_condition=True, is_a_reason=opener.text != "as")


def _before_an_order(text: str, sentence: Sentence, stale: range, order: Clause, source: str) -> Cure:
    """`X, so do Y`."""
    clauses = sentence.clauses[stale.start : sentence.clauses.index(order)]
    if len(clauses) > 1 and _is_a_label(sentence, clauses[0]):
        clauses = clauses[1:]
    tokens = [token for clause in clauses for token in clause.tokens]
    is_a_value = clauses[0].link == "colon" and not has_finite_verb(tokens) and order.link != "result"
    if is_a_value or any(clause.mood is Mood.CONDITION for clause in clauses) or order.link == "open":
        start = sentence.clauses.index(clauses[0])
        return _without_clauses(text, sentence, range(start, max(stale.stop, start + 1)))
    return _as_premise(text, sentence, tokens, order, source)


def _as_premise(text: str, sentence: Sentence, tokens: list[Token], order: Clause, source: str) -> Cure:
    start, end = outside_marks(text, span_of(tokens))
    end += text[start:end].count("(") > text[start:end].count(")") and text[end : end + 1] == ")"
    resumes = outside_marks(text, order.span).start
    opens = tokens[0] is sentence.tokens[0] or tokens[0].raw[0].isupper()
    edits = [
        insertion(start, _condition(source, tokens, capital=opens) + " "),
        *in_lower_case(tokens),
        replacement(end, resumes, unpaired_marks(text[end:resumes]) + ", "),
        *in_lower_case(order.tokens),
    ]
    return Cure(edits, span_of(tokens), is_a_condition=True, is_a_reason=order.link == "result")


def _after_an_order(text: str, sentence: Sentence, stale: range, order: Clause, source: str) -> Cure:
    """`Do not deploy: staging is down` gives a reason, where `Check the queue: it has 4 PRs` only remarks."""
    clauses = sentence.clauses
    first, above = clauses[stale.start], clauses[stale.start - 1]
    if _holds_back(order) and above is order and first.link in ("stop", "colon") and has_finite_verb(first.tokens):
        joint = Span(outside_marks(text, above.span).end, outside_marks(text, first.span).start)
        condition = _condition(source, first.tokens, capital=False)
        marks = unpaired_marks(text[joint.start : joint.end])
        edits = [Edit(joint, f"{marks} {condition} "), *in_lower_case(first.tokens)]
        return Cure(edits, first.span, is_a_condition=True)
    return _without_clauses(text, sentence, stale)


def _alone(text: str, sentence: Sentence, following: Sentence | None, source: str) -> Cure:
    """The sentence is all claim, but the next one may lean on it."""
    tokens = [token for token in sentence.tokens if token.end <= sentence.span.end]
    if following and instructs(following):
        first = following.clauses[0]
        refers = has_word(following.tokens[:8], _REFERRING)
        looks = following.conditional or (first.verb is not None and first.verb.text in _LOOKING)
        if first.link == "result" or (refers and not looks and has_finite_verb(tokens)):
            return _as_premise(text, sentence, tokens, first, source)
        if refers and (label := subject_end(text, tokens)):
            return _cut(text, Span(label, outside_marks(text, _whole(sentence)).end), sentence.span, ":")
    start, end = outside_marks(text, _whole(sentence))
    gap = len(text[end : end + 80]) - len(text[end : end + 80].lstrip())
    if following:
        return _cut(text, Span(start, end + gap), Span(start, end))._replace(is_whole=True, orphan=following)
    return _cut(text, Span(len(text[:start].rstrip()), end), Span(start, end))._replace(is_whole=True)


def _without_clauses(text: str, sentence: Sentence, stale: range) -> Cure:
    clauses = sentence.clauses
    span = outside_marks(text, Span(clauses[stale.start].span.start, clauses[stale[-1]].span.end))
    is_a_value = stale.start > 0 and clauses[stale.start].link == "colon" and _is_a_label(sentence, clauses[0])
    if stale.stop < len(clauses) and (not stale.start or is_a_value):
        rest = clauses[stale.stop]
        openers = [token for token in sentence.tokens if token.text == rest.opener and span.end <= token.start]
        word = openers[0] if rest.link in ("condition", "open") and openers else rest.tokens[0]
        cut = _cut(text, Span(span.start, outside_marks(text, Span(word.start, word.end)).start), span)
        if not stale.start and word.raw[0].islower() and word.raw.isalpha():
            cut.edits.append(replacement(word.start, word.start + 1, word.raw[0].upper()))
        return cut
    start = outside_marks(text, clauses[stale.start - 1].span).end if stale.start else span.start
    start += text[start : start + 1] == ")"
    end = span.end + (text[span.end : span.end + 1] == ")" and "(" in text[start : span.end])
    return _cut(text, Span(start, end), span)


def _whole(sentence: Sentence) -> Span:
    return Span(sentence.tokens[0].start, sentence.tokens[-1].end)


def _condition(source: str, claim: list[Token], capital: bool) -> str:
    return f"{'If' if capital else 'if'} {source} shows{' that' * has_finite_verb(claim)}"


def _cut(text: str, span: Span, claim: Span, leaving: str = "") -> Cure:
    return Cure([Edit(span, unpaired_marks(text[span.start : span.end]) + leaving)], claim)
