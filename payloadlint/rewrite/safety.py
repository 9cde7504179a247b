"""Whether a claim can go, or become a condition, without changing what the prompt asks of the agent."""

import re
from itertools import pairwise

from payloadlint.prose.claims.judge import Claim
from payloadlint.prose.grammar.clauses import Clause
from payloadlint.prose.grammar.passages import Passage, Scope
from payloadlint.prose.grammar.scopes import label_scope
from payloadlint.prose.grammar.sentences import Sentence
from payloadlint.prose.grammar.tokens import STATES, TOPICS, Token, has_word, is_specific, tags_of, text_of, wordset
from payloadlint.prose.grammar.verbs import has_finite_verb
from payloadlint.reads.vocabulary import words

_LONGEST_DETAIL = 4  # words
_REFERRING = wordset("it its it's they them their they're those")
# After `the` or `that`, these mean the one just named, or its own.
_DEFINITE = wordset("pr issue one author")
_ASKS_SOMETHING = r"\b(?:your|for you|wants?)\b"
_ONLY_WAITING = ("wait", "keep waiting")
_MAY_HIDE_AN_ORDER = ("negation", "ban", "forbidding", "obliging", "conjunction", "ing")
_CONTINUING = wordset("so therefore thus hence otherwise meanwhile this that these both but same likewise ditto")
_NEXT_STEP = wordset("then afterwards afterward after next also and finally")
_IN_GENERAL = wordset("each every any all next whatever whichever what anything everything always")


def is_only_a_claim(passage: Passage, sentence: Sentence, claims: list[Claim]) -> bool:
    """Whether a sentence is an error by itself, and says nothing besides how things stand."""
    if not any(claim.sure for claim in claims) or sentence.is_order or sentence.conditional:
        return False
    if any("decision-column" in tags_of(title) for title in passage.columns):
        return False
    return all(_only_reports(clause, claims) for clause in sentence.clauses)


def _only_reports(clause: Clause, claims: list[Claim]) -> bool:
    """Whether a clause tells a state or labels one. Any other may be an order whose verb we do not know."""
    tokens = clause.tokens
    if clause.link == "result" or "modal" in clause.tags or re.search(_ASKS_SOMETHING, text_of(tokens)):
        return False
    tells_a_state = not clause.tags.isdisjoint((*STATES, "enum", "mark", "event", "since", "sameness", "status"))
    if _is_claimed(clause, claims):
        is_a_name = len(tokens) <= 2 or tokens[0].any(*TOPICS, "ref", "number", "determiner", "latest")
        return tells_a_state or is_a_name or has_finite_verb(tokens)
    is_a_detail = tells_a_state or tokens[0].any("number", "ref", "date", "latest") or is_specific(tokens[:2])
    return is_a_detail and len(tokens) <= _LONGEST_DETAIL and not tokens[0].any("negation")


def _is_claimed(clause: Clause, claims: list[Claim]) -> bool:
    return any(claim.span.start < clause.span.end and clause.span.start < claim.span.end for claim in claims)


def only_introduces_facts(lead: Passage) -> bool:
    """Whether a lead-in is like `Status:`. Under `Off limits:`, an item is part of an order."""
    if not lead.ends_in_colon:
        return True
    last = lead.sentences[-1]
    is_a_title = label_scope(last.tokens) is Scope.STATUS or has_word(last.tokens, words("facts"))
    return not last.is_order and (is_a_title or not last.tags.isdisjoint(TOPICS))


def premise_and_order(sentence: Sentence, claims: list[Claim]) -> tuple[list[Token], Clause] | None:
    """The words of X and the first clause of Y, if a sentence is `Since X, do Y` or `X, so do Y` and Y bans nothing."""
    clauses = sentence.clauses
    index = next((index for index, clause in enumerate(clauses) if clause.is_order), 0)
    before, after = clauses[:index], clauses[index:]
    if not before or sentence.conditional or not all(_is_claimed(clause, claims) for clause in before):
        return None
    opens_with_since = before[0].link == "reason" and before[0].opener in ("since", "because", "given that")
    if not (
        after[0].link == "comma"
        if opens_with_since
        else after[0].link == "result" and before[0].link in ("start", "colon")
    ):
        return None
    if any(clause.link not in ("and", "comma") for clause in before[1:]):
        return None
    # Whatever follows falls under the condition too, so it must be more of the same order.
    if any(clause.link == "stop" for clause in after[1:]) or has_word(sentence.tokens, ("always",)):
        return None
    if any(_is_claimed(clause, claims) or not _is_surely_no_ban(clause) for clause in after):
        return None
    return [token for clause in before for token in clause.tokens], after[0]


def _is_surely_no_ban(clause: Clause) -> bool:
    """Whether a clause orders one known act and restricts nothing. Bans have too many wordings to be listed."""
    tokens = [token for token in clause.tokens if not token.any("punct")]
    if text_of(tokens) in _ONLY_WAITING:
        return True
    if clause.is_ban or clause.verb is None or clause.verb.text not in words("acting"):
        return False
    others = [token for token in tokens if token is not clause.verb]
    if has_word(others, words("restricting")) or not tags_of(others).isdisjoint(_MAY_HIDE_AN_ORDER):
        return False
    # `Tell them to hold the release` passes on an order, which must be as harmless.
    after_to = [following for token, following in pairwise(tokens) if token.text == "to"]
    return all(token.text in words("acting") or token.any("determiner") for token in after_to)


def carries_on(sentence: Sentence) -> bool:
    """Whether a sentence goes on from the one before it, as `So wait`, `No merging` and `Do not merge` do."""
    first = sentence.tokens[0].text
    if first in _CONTINUING or (first == "no" and len(sentence.tokens) <= 3):
        return True
    ban = sentence.clauses[0]
    if not (ban.is_ban and ban.verb):
        return False
    rest = ban.tokens[ban.tokens.index(ban.verb) + 1 :]
    return not rest or rest[0].any("now") or rest[0].text in ("anything", "without", "until", "before")


def may_be_its_consequence(sentence: Sentence) -> bool:
    """Whether an order does one particular thing with no condition of its own, as `Revert the last commit` does."""
    if sentence.conditional or has_word(sentence.tokens, _IN_GENERAL) or "plural" in sentence.tags:
        return False
    verbs = [clause.verb.text for clause in sentence.orders() if clause.verb]
    if len(sentence.tokens) <= 2 and sentence.tokens[0].any("verb"):  # `Merge.`
        verbs.append(sentence.tokens[0].text)
    harmless = words("reading") | words("finding") | words("harmless") | {"wait"}
    return not harmless.issuperset(verbs)


def continues_an_order(sentence: Sentence) -> bool:
    """Whether an order is the next step of the one before it, as `Then delete its branch` is."""
    is_next = sentence.tokens[0].text in _NEXT_STEP or refers_back(sentence, is_near=True)
    return is_next and not sentence.is_ban and not sentence.conditional


def refers_back(sentence: Sentence, is_near: bool) -> bool:
    """Whether a sentence would lose its subject without the one before it, as `Never merge it` would."""
    tokens = sentence.tokens
    for index, token in enumerate(tokens):
        is_a_pointer = token.text in ("that", "this", "then") and index == 1 and tokens[0].any("condition")
        if token.text in _REFERRING or is_a_pointer:
            return not _names_its_own_subject(tokens[:index], is_near)
        if token.text in ("the", "this", "that") and has_word(tokens[index + 1 : index + 2], _DEFINITE):
            return not is_specific(tokens)
    return False


def _names_its_own_subject(tokens: list[Token], is_near: bool) -> bool:
    """Whether the words before a pronoun name what it means, as `PR #9` or `each worker` does."""
    nouns = tags_of(token for token in tokens if not token.any("verb"))
    is_introduced = has_word(tokens, ("a", "an", "any", "each", "every")) and bool(nouns & {"pr", "issue", "worker"})
    return is_specific(tokens) or is_introduced or (not is_near and not nouns.isdisjoint((*TOPICS, "name")))
