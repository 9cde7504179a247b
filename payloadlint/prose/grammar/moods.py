"""Gives each clause its mood, and works out which later clauses a condition covers."""

from payloadlint.prose.grammar.clauses import Clause, Mood
from payloadlint.prose.grammar.orders import order_in
from payloadlint.prose.grammar.tokens import STATES, TOPICS, has_word, tags_of, wordset
from payloadlint.prose.grammar.verbs import FINITE, has_finite_verb

# How far statements are only supposed: not at all, up to the next full break, or to the end of the sentence.
_NOWHERE, _TO_THE_BREAK, _TO_THE_END = range(3)
_FULL_BREAKS = ("stop", "reason", "result", "aside")
# `It is blocked until Monday` still says that it is blocked.
_LEAVE_IT_ASSERTED = wordset("until till while so_that in_order")


def assign_moods(clauses: list[Clause], question: bool) -> None:
    # In `It is over when:` the condition is the list that follows.
    opens_a_list = len(clauses[-1].tokens) > 1 and clauses[-1].tokens[-1].any("condition")
    reach = _TO_THE_END if opens_a_list else _NOWHERE
    for index, clause in enumerate(clauses):
        previous = clauses[index - 1] if index else None
        following = clauses[index + 1] if index + 1 < len(clauses) else None
        if reach == _TO_THE_BREAK and clause.link in _FULL_BREAKS and not _is_an_excuse(clause, previous):
            reach = _NOWHERE
        opened = _assign_own_mood(clause, previous, following, question)
        if clause.mood is Mood.CONDITION and opened and (opened == _TO_THE_BREAK or clause.link == "and"):
            _suppose_main_clause(clauses[:index], clause)
        elif clause.mood is Mood.STATEMENT and reach and not _is_an_aside_about_now(clause):
            clause.mood = Mood.SUPPOSED
        reach = reach or opened


def _assign_own_mood(clause: Clause, previous: Clause | None, following: Clause | None, question: bool) -> int:
    """Set the mood that a clause has by itself. Returns how far it makes the clauses after it supposed."""
    if "factive" in clause.tags:
        _strip_factive(clause)
    order = order_in(clause, following)
    after = previous.mood if previous else None
    if _is_condition(clause, following, is_order=bool(order and order.verb)):
        clause.mood = Mood.CONDITION
        trails = clause.link == "condition" and after not in (None, Mood.CONDITION)
        return _TO_THE_BREAK if trails else _TO_THE_END
    continues_a_condition = after is Mood.CONDITION and clause.link in ("and", "relative")
    if order and (order.verb or not (continues_a_condition or question)):
        clause.verb = order.verb
        is_ban = order.is_ban or (after is Mood.BAN and clause.opener in ("or", "nor"))
        clause.mood = Mood.BAN if is_ban else Mood.ORDER
        return _TO_THE_BREAK if following and _takes_a_clause(clause, following) else _NOWHERE
    if continues_a_condition:
        clause.mood = Mood.CONDITION
    elif clause.link == "condition":
        clause.mood = Mood.SUPPOSED
    elif question and not (following and following.link == "stop"):
        clause.mood = Mood.QUESTION
    elif _is_hypothetical(clause, previous, following) or _is_an_excuse(clause, previous):
        clause.mood = Mood.SUPPOSED
        return _TO_THE_BREAK
    return _NOWHERE


def _strip_factive(clause: Clause) -> None:
    """Drop the opening of `Note that X` or `The team should know that X`, since both assert X."""
    for index, token in enumerate(clause.tokens[:-1]):
        if token.any("factive") and (index == 0 or "know" in token.text):
            rest = clause.tokens[index + 1 :]
            if token.text.endswith("that") or rest[0].text == "that" or has_finite_verb(rest[:7]):
                clause.tokens = rest[1:] if rest[0].text == "that" and len(rest) > 1 else rest
                clause.tags = tags_of(clause.tokens)
            return


def _is_condition(clause: Clause, following: Clause | None, is_order: bool) -> bool:
    if clause.link == "condition":
        return not _is_a_date(clause)
    if clause.tokens[0].text == "if not" and len(clause.tokens) > 1:
        return True  # in `if not running`, the first two words are one token
    if following is None:
        return False
    first, opens = clause.tokens[0], clause.link == "start"
    if opens and first.text in ("should", "were", "had"):
        return True
    if opens and first.any("opens-a-case"):  # `For any PR that is red, …`
        supposes = has_finite_verb(clause.tokens[1:]) or "generic" in clause.tags
        return supposes and "person" not in clause.tags and "factive" not in following.tags
    return following.link == "arrow" and not is_order and not _arrow_gives_a_value(clause, following)


def _is_a_date(clause: Clause) -> bool:
    """Whether a `when` names a past moment, as in `when you last looked`, and so is no condition."""
    if clause.opener != "when" or not clause.tokens[0].any("person") or clause.tags & {"be", "have"}:
        return False
    return not tags_of(clause.tokens[1:3]).isdisjoint(("past", "event"))


def _arrow_gives_a_value(left: Clause, right: Clause) -> bool:
    """Whether an arrow gives a value, as in `PR #41 → blocked`, and not a rule, as in `blocked → ask why`."""
    if left.tags >= {"ref", "now"}:
        return True
    return right.tokens[0].any("state", "mark", "number") and left.tags.isdisjoint((*STATES, "be"))


def _suppose_main_clause(before: list[Clause], condition: Clause) -> None:
    """Mark the clauses before a condition as supposed: `The PR is ready when CI is green` asserts nothing."""
    if condition.detached and condition.link == "condition":
        return
    for clause in reversed(before):
        pointed = "date" in condition.tags or not clause.tags.isdisjoint(("ref", "now", "numbered", "switched-off"))
        asserted = condition.opener in _LEAVE_IT_ASSERTED and pointed
        if clause.mood is Mood.STATEMENT and not asserted:
            clause.mood = Mood.SUPPOSED
        if clause.link != "and":
            break


def _takes_a_clause(order: Clause, following: Clause) -> bool:
    """Whether the words after this order are its object, as in `Verify that A is up, B is green`."""
    if order.verb is None:
        return True  # `The branch must be green, rebased and approved`
    if following.link == "open":
        return False
    checks = order.verb.any("checking") and order.verb.text not in ("wait", "keep")
    return (checks and (following.link != "comma" or "state" in order.tags)) or has_finite_verb(order.tokens[2:])


def _is_hypothetical(clause: Clause, previous: Clause | None, following: Clause | None) -> bool:
    """Whether the clause is a restriction, an alternative, an example, a wish or a definition."""
    tokens = clause.tokens
    if clause.link == "relative" or (following and following.opener == "or") or tokens[0].any("supposing"):
        return True
    if clause.opener == "so" and previous and previous.mood is Mood.ORDER and clause.link == "result":
        return True
    if clause.tags.isdisjoint(("modal", "criteria", "sample")):
        return tokens[0].any("person") and has_word(tokens, ("want",))
    for before, token in zip([tokens[0], *tokens], tokens, strict=False):
        if token.any("modal"):
            return token.text not in ("can't", "cannot", "won't") or "ref" not in clause.tags
        if token.text in ("mean", "means") or (token.any("be") and before.any("criteria") and not before.any(*TOPICS)):
            return True
        if token.any(*FINITE):
            break
    return False


def _is_an_excuse(clause: Clause, previous: Clause | None) -> bool:
    """Whether the clause follows `just because`, which does not say that it is true."""
    return clause.link == "reason" and previous is not None and previous.tokens[-1].text in ("just", "only", "merely")


def _is_an_aside_about_now(clause: Clause) -> bool:
    return clause.link in ("open", "aside") and ("dated" in clause.tags or clause.tags >= {"date", "past"})
