"""What a heading, a lead-in or a label announces."""

import re

from payloadlint.prose.clauses import Mood
from payloadlint.prose.passages import Scope
from payloadlint.prose.sentences import Sentence
from payloadlint.prose.signs import is_specific
from payloadlint.prose.tokens import TOPICS, Tags, Token, has_word, tags_of, text_of, wordset
from payloadlint.prose.verbs import has_finite_verb

# These announce a sample only as a label's first word.
_AMBIGUOUS_SAMPLES = wordset("good bad like valid correct wrong allowed possible key")
_CHECKS = wordset("verification validation verify check ensure confirm")
_FILLING_VERBS = wordset("fill summarise summarize produce")
_SORTING_VERBS = wordset("look classify label treat find identify stop halt abort pause exit skip escalate do")
_BEFORE_CRITERIA = wordset("order priority priorities with needs need requires require")
_SOME_OF_A_LIST = r"\b(?:any|either) of (?:these|the following)"
_MAY_REPORT = wordset("reason reasons symptom outcome output response reply gate escalation signal after")
_MAY_REPORT |= wordset("verification validation")
_CHECKLISTS = wordset("criteria condition conditions definition goals objectives end_state preconditions prerequisites")
_LONGEST_BAN = 14


def announced_scope(sentence: Sentence, titled: bool) -> Scope:
    """The scope of the block under a heading or a lead-in."""
    tokens, moods = sentence.tokens, {clause.mood for clause in sentence.clauses}
    scope = label_scope(tokens)
    if scope is Scope.SAMPLE:
        return scope
    # `Known problems, don't page me` is a title with a remark.
    bans = sentence.clauses[0].mood is Mood.BAN if titled else Mood.BAN in moods
    if bans or tokens[0].any("ban") or tokens[0].text == "not":
        return Scope.BANNED if len(tokens) < _LONGEST_BAN else Scope.CRITERIA
    if (
        has_word(tokens, ("never", "always"))
        or has_word(tokens[-2:], _BEFORE_CRITERIA)
        or re.search(_SOME_OF_A_LIST, text_of(tokens[-6:]))
    ):
        return Scope.CRITERIA
    if scope is Scope.STATUS and titled and moods.isdisjoint((Mood.CONDITION, Mood.ORDER)):
        return scope
    if sentence.conditional or Mood.SUPPOSED in moods or sentence.tags & {"condition", "modal"}:
        return Scope.CRITERIA
    verbs = [clause.verb for clause in sentence.orders() if clause.verb]
    if "speech" in tags_of(verbs) or has_word(verbs, _FILLING_VERBS):
        return Scope.SAMPLE
    return Scope.CRITERIA if "checking" in tags_of(verbs) or has_word(verbs, _SORTING_VERBS) else scope


def label_scope(tokens: list[Token]) -> Scope:
    """`Example` announces a sample, `Exit condition` criteria, and `Current status` a report."""
    words = [token for token in tokens if "word" in token.tags]
    if not words:
        return Scope.PLAIN
    tags = tags_of(tokens)
    if _announces_a_sample(words, tags):
        return Scope.SAMPLE
    if _announces_criteria(words, tags):
        return Scope.CRITERIA
    reports = not tags.isdisjoint(("status", "latest", "now"))
    return Scope.STATUS if reports and not (len(words) > 8 and has_finite_verb(tokens)) else Scope.PLAIN


def supposes_its_value(label: list[Token]) -> bool:
    """`Goal`, `Done when` and `Example` do, even of a sentence that names a PR. `Reason` and `Symptom` report."""
    if label[0].text == "case":
        return True
    may_report = label[-1].text in _MAY_REPORT and not label[0].any("setting")  # but not `Expected outcome`
    return label_scope(label) in (Scope.SAMPLE, Scope.CRITERIA) and not (may_report or is_specific(label))


def heads_a_checklist(heading: list[Token]) -> bool:
    """Each item under `Done when` or `Exit criteria` is a test to apply; one under `Rules` may be anything."""
    return heading[-1].any("condition") or has_word(heading, _CHECKLISTS)


def _announces_a_sample(words: list[Token], tags: Tags) -> bool:
    if words[-1].any("range") and "latest" not in tags:
        return True
    if "now" not in tags and has_word(words, ("like", "looks like")):
        return True
    if "sample" not in tags:
        return False
    leads = words[0].any("sample") and (words[0].text != "key" or len(words) == 1)
    return leads or any(word.any("sample") and word.text not in _AMBIGUOUS_SAMPLES for word in words)


def _announces_criteria(words: list[Token], tags: Tags) -> bool:
    if "condition" in tags or ("configuration" in tags and tags.isdisjoint(("latest", "status"))):
        return True
    if words[0].text in ("before", "after", "do", "always") or words[-1].text in _CHECKS:
        return "latest" not in tags
    # In `Acceptance suite` the word only names a thing.
    names_a_thing = words[-1].any("ci", "service") and not words[-1].any("criteria")
    return "criteria" in tags and not names_a_thing and any(w.any("criteria") and not w.any(*TOPICS) for w in words)
