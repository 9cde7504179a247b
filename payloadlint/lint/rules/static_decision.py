"""An action rests on a premise that the text supplies, not on query output."""

from collections.abc import Iterator
from itertools import pairwise

from payloadlint.lint.problems import Problem
from payloadlint.lint.prose.assertions import judge_clause
from payloadlint.lint.prose.claims import Claim
from payloadlint.lint.prose.clauses import Clause, Mood, Sentence
from payloadlint.lint.prose.context import is_endorsed
from payloadlint.lint.prose.tokens import TOPICS
from payloadlint.lint.reading import Reading
from payloadlint.source import Span

_ADVICE = 'make it a condition on query output: "If the query shows …, then …"'


def check(reading: Reading) -> Iterator[Problem]:
    claims: dict[Sentence, list[Claim]] = {}
    for claim in reading.claims:
        claims.setdefault(claim.sentence, []).append(claim)
    following = {a: b for passage in reading.passages for a, b in pairwise(passage.sentences)} if claims else {}
    reported = set()
    for sentence, premises in claims.items():
        if span := _decision(sentence, premises, following.get(sentence)):
            reported.add(sentence)
            message = f"{reading.quote(span)} acts on a premise that no query checks"
            yield Problem("error" if any(claim.sure for claim in premises) else "warning", span, message, _ADVICE)
    for _, sentence in reading.sentences_with("memory", "checking", "reason"):
        if sentence not in reported and _blames_an_event(sentence):
            message = f"{reading.quote(sentence.span)} acts on a premise that no query checks"
            yield Problem("warning", sentence.span, message, _ADVICE)
        elif sentence not in reported and _relies_on_memory(sentence):
            message = f"{reading.quote(sentence.span)} relies on what the agent remembers or assumes"
            yield Problem("error", sentence.span, message, "query it on each tick, and refer to the query's output")


def _acts(clause: Clause) -> bool:
    needless = any(token.text in ("need", "point", "no need", "nothing") for token in clause.tokens[:4])
    return clause.mood in (Mood.ORDER, Mood.BAN) or "modal" in clause.tags or needless


def _decision(sentence: Sentence, premises: list[Claim], following: Sentence | None) -> Span | None:
    clauses = sentence.clauses
    for claim in premises:
        after = [clause for clause in clauses if clause.tokens[0].start >= claim.span.end]
        runs_on = claim.clause is clauses[0] and any(
            token.any("verb") and not token.any(*TOPICS) for token in claim.tokens[3:]
        )
        if claim.clause and claim.clause.link == "reason" and (runs_on or any(map(_acts, clauses))):
            return sentence.span
        if any(clause.link == "result" and (_acts(clause) or any(map(_acts, after))) for clause in after):
            return sentence.span
        if (
            after
            and after[0].link in ("comma", "stop", "colon", "arrow")
            and _acts(after[0])
            and not sentence.conditional
            and not _looks(after[0])
        ):
            return sentence.span
        if following and following.tokens[0].any("result") and any(map(_acts, following.clauses)):
            return Span(sentence.span.start, following.span.end)
    return None


def _blames_an_event(sentence: Sentence) -> bool:
    """`Due to the outage, …`, or a reason that runs straight on into its order."""
    if sentence.conditional:
        return False
    for clause in sentence.clauses:
        if clause.link != "reason" or clause.mood is not Mood.STATEMENT or "query-output" in clause.tags:
            continue
        event = clause.tokens[0].text in ("the", "today's", "yesterday's") and (
            clause.tags & {"issue", "state", "latest"}
            or any(token.text in ("ongoing", "freeze") for token in clause.tokens)
        )
        if (
            event
            and clause.opener
            and clause.opener.text in ("due to", "because of", "owing to")
            and any(map(_acts, sentence.clauses))
        ):
            return True
    return False


def _looks(order: Clause) -> bool:
    return order.verb is not None and order.verb.text in ("check", "verify", "confirm", "re-check", "recheck", "see")


def _relies_on_memory(sentence: Sentence) -> bool:
    affirmed = sentence.affirmed()
    for clause in sentence.orders():
        if clause.verb and clause.verb.text == "assume" and not sentence.conditional:
            supposed = [token for token in sentence.tokens if token.start > clause.verb.start and token.text != "that"]
            if supposed and judge_clause(supposed[:10]):
                return True
    for index, token in enumerate(affirmed):
        if "memory" in token.tags:
            ruled_out = any(
                word.any("negation")
                or word.text in ("instead of", "rather", "ignore", "discard", "over", "than", "distrust", "forget")
                for word in affirmed[max(0, index - 5) : index]
            )
            a_store = (
                token.text in ("from memory", "your memory")
                and index + 1 < len(affirmed)
                and affirmed[index + 1].any("file", "figure", "name")
            )
            a_store = a_store or any(
                word.text in ("evict", "load", "free", "unload", "flush", "drop", "cache", "serve", "serves")
                for word in affirmed[:index]
            )
            a_store = a_store or not is_endorsed(sentence, token)
            if sentence.orders() and not ruled_out and not a_store:
                return True
    return False
