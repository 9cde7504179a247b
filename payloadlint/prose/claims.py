"""Where a payload asserts state that can change."""

from collections.abc import Iterator
from typing import NamedTuple

from payloadlint.payload.model import Block
from payloadlint.prose.assertions import Assertion
from payloadlint.prose.clauses import Clause, Mood
from payloadlint.prose.entries import judge_entry, split_entry
from payloadlint.prose.labels import label_scope, supposes_its_value
from payloadlint.prose.marks import is_a_key_to_marks, is_a_scoreboard, is_stamped, is_ticked_off
from payloadlint.prose.passages import Passage, Scope, sibling_blocks
from payloadlint.prose.sentences import Sentence
from payloadlint.prose.signs import Certainty, is_pointed, is_specific, says_now
from payloadlint.prose.tables import judge_row
from payloadlint.prose.tokens import STATES, TOPICS, Token, has_word, span_of, tags_of, wordset
from payloadlint.prose.verbs import has_finite_verb
from payloadlint.text.source import Span

# Without a word from one of these lists, a sentence has nothing that could be a state.
_CUES = wordset("state weak-state number now mark event past ing negation ref version latest status state-verb be")
# These languages put no space around their `if`.
_UNSPACED_CONDITIONS = ("如果", "若", "場合", "なら", "たら", "면 ")
_PARTLY = wordset("half mostly nearly almost in_progress")
_FEWEST_REPORTS = 2


class Claim(NamedTuple):
    tokens: list[Token]
    sure: bool
    sentence: Sentence
    clause: Clause | None = None  # None when a whole line or row makes the claim

    @property
    def span(self) -> Span:
        return span_of(self.tokens)


def find_claims(passages: list[Passage]) -> Iterator[Claim]:
    for block in sibling_blocks(passages):
        if is_a_key_to_marks(block):
            continue
        scoreboard = is_a_scoreboard(block)
        found = [_scoped_claims(passage) for passage in block]
        reports = sum(map(bool, found))
        # Among lines that report, one that could be read either way reports too.
        is_report = reports >= _FEWEST_REPORTS and reports * 2 >= len(block)
        for passage, claims in zip(block, found, strict=True):
            if is_report and not claims and passage.scope is Scope.PLAIN:
                claims = [claim._replace(sure=False) for claim in _passage_claims(passage, reporting=True)]
            if scoreboard and not claims and passage.scope in (Scope.PLAIN, Scope.STATUS):
                claims = [Claim(_trimmed(passage.tokens), False, passage.sentences[0])]
            yield from claims


def _scoped_claims(passage: Passage) -> list[Claim]:
    if passage.scope in (Scope.PLAIN, Scope.STATUS) and not _defines_a_case(passage):
        return _passage_claims(passage, reporting=passage.scope is Scope.STATUS)
    if passage.is_bound or passage.line.block is not Block.TEXT or passage.line.checkbox:
        return []
    # A heading binds loosely: a dated or numbered sentence under `Rules` is still a claim.
    return [
        claim._replace(sure=claim.sure and says_now(claim.tokens))
        for claim in _passage_claims(passage, reporting=False)
        if claim.clause and is_pointed(claim.tokens)
    ]


def _defines_a_case(passage: Passage) -> bool:
    """`**Flake.** The job passed before. Rerun it.`, or the same under `**DEAD**`."""
    line, head = passage.line, passage.sentences[0]
    if passage.lead and not line.marker and len(passage.lead.tokens) == 1 and passage.lead.tokens[0].any(*STATES):
        return any(sentence.orders() for sentence in passage.sentences[1:])
    if _defines_a_term(passage):
        return True
    if len(passage.sentences) < 2 or len(head.tokens) > 4 or not line.text.startswith("**", line.content):
        return False
    announces_news = not head.tags.isdisjoint(("factive", "status", "latest", "now", "ref"))
    return passage.scope is Scope.PLAIN and not (announces_news or has_finite_verb(head.tokens))


def _defines_a_term(passage: Passage) -> bool:
    """`✅ **Promote**: every signal is healthy`, `**Parked**: still runs, but…`: a verdict, and a sentence on it."""
    entry = split_entry(passage.sentences[0]) if "**" in passage.line.text else None
    if entry is None or passage.scope is not Scope.PLAIN or is_pointed(passage.tokens):
        return False
    term, meaning = [token for token in entry[0] if not token.any("mark")], entry[1]
    a_verdict = len(term) == 1 and term[0].any("verb", "past") and not term[0].any(*TOPICS, "status", "factive")
    return a_verdict and len(meaning) > 5 and not meaning[0].any("number", "name")


def _passage_claims(passage: Passage, reporting: bool) -> list[Claim]:
    line, first = passage.line, passage.sentences[0]
    if line.block is Block.TABLE:
        certainty = judge_row(passage, reporting)
        return [Claim(_trimmed(passage.tokens), certainty is Certainty.SURE, first)] if certainty else []
    if not line.text.isascii() and any(word in line.text for word in _UNSPACED_CONDITIONS):
        return []
    claims = [
        claim
        for sentence in passage.sentences
        for claim in _sentence_claims(passage, sentence, reporting)
        if _stands(claim, passage)
    ]
    if not claims and (is_ticked_off(passage, reporting) or is_stamped(passage)):
        return [Claim(_trimmed(first.tokens), False, first)]
    return claims


def _stands(claim: Claim, passage: Passage) -> bool:
    if passage.line.block is Block.HEADING:
        # A heading names a topic, unless it points at one thing or is itself a status line.
        status_line = claim.clause is None and not tags_of(claim.tokens[:3]).isdisjoint(("latest", "status"))
        return status_line or "ref" in tags_of(claim.tokens)
    if passage.line.checkbox == " ":
        # An open box is a thing to reach, though a remark on it can be a claim.
        return (
            claim.clause is not None
            and claim.clause.link != "start"
            and (is_pointed(claim.tokens) or has_word(claim.tokens, _PARTLY))
        )
    return True


def _sentence_claims(passage: Passage, sentence: Sentence, reporting: bool) -> Iterator[Claim]:
    if (not reporting and _CUES.isdisjoint(sentence.tags)) or _is_all_supposed(sentence):
        return
    clauses = sentence.clauses
    if entry := split_entry(sentence):
        label, value = entry
        verdict = judge_entry(label, value, reporting)
        if verdict:
            yield Claim(_trimmed(sentence.tokens), verdict is Certainty.SURE, sentence)
            return
        reporting = reporting or label_scope(label) is Scope.STATUS or label[0].any("moment")
        clauses = [each for each in clauses if each.span.start >= value[0].start]
        acts = bool(sentence.orders())
        clauses = [
            each
            for each in clauses
            if (acts and each.link == "reason") or _may_follow(label, each, verdict is None, reporting)
        ]
    listed = bool(passage.line.marker)
    for clause in clauses:
        if clause.mood is not Mood.STATEMENT and clause.opener != "that":
            continue
        assertion = Assertion(sentence, clause)
        if certainty := assertion.judge(reporting, listed, follows_a_sentence=sentence is not passage.sentences[0]):
            # Under a lead-in that we did not understand, a list of states may be a list of conditions.
            doubted = listed and passage.lead is not None and not (assertion.pointed or reporting)
            yield Claim(assertion.tokens, certainty is Certainty.SURE and not doubted, sentence, clause)


def _is_all_supposed(sentence: Sentence) -> bool:
    """An opening `if` reaches to the end, bar an aside about now. Seeing that here saves working out the clauses."""
    return sentence.tokens[0].any("condition") and sentence.tags.isdisjoint(("now", "person"))


def _may_follow(label: list[Token], clause: Clause, is_prose: bool, reporting: bool) -> bool:
    """After most labels a sentence defines the label, so to be a claim it must point at a thing or a time."""
    if supposes_its_value(label):
        return says_now(clause.tokens) and label_scope(label) is not Scope.SAMPLE
    named = is_specific(label)
    is_a_key = label[0].any("code") and label[0].text.lstrip("-").replace("-", "").isalpha()
    if len(label) == 1 and is_a_key and not reporting:
        return is_specific(clause.tokens)  # a keyword and its meaning
    if len(label) > 1 and label[0].any("mark") and not named and tags_of(label).isdisjoint(TOPICS):
        return False  # `🟢 Routine: …` explains the mark
    first = clause.tokens[0]
    definite = "now" in clause.tags or first.any("number") or first.text in ("our", "my", "we")
    announced = reporting or named or label[-1].any("factive", "filler")
    return is_pointed(clause.tokens) or (is_prose and (definite or announced))


def _trimmed(tokens: list[Token]) -> list[Token]:
    inner = [index for index, token in enumerate(tokens) if not token.any("punct") or token.text == ")"]
    return tokens[inner[0] : inner[-1] + 1] if inner else tokens
