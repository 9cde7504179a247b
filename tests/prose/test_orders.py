"""The one test of whether words give an order."""

import pytest

from payloadlint.prose.grammar.sentences import split_sentences
from payloadlint.prose.grammar.tokens import Vocabulary


def sentence_of(text):
    (sentence,) = split_sentences(Vocabulary(()).tokenize(text, 0, len(text)))
    return sentence


@pytest.mark.parametrize(
    ("text", "verb"),
    [
        ("Merge approved PRs.", "merge"),
        ("Scan inbox", "scan"),
        ("/tidy-up now", "/tidy-up"),
        ("You should rebase it.", "rebase"),
        ("Could you check the queue?", "check"),
        ("Deploy when it is green.", "deploy"),
        ("Your job is to check the queue.", "check"),
        ("Every 30 minutes check the inbox.", "check"),
        ("Check status: run the script.", "check"),
        ("PR 41 is blocked, so ping its author.", "ping"),
        ("The branch must be rebased.", None),
    ],
)
def test_an_order_and_its_verb(text, verb):
    sentence = sentence_of(text)
    assert sentence.is_order
    assert not sentence.is_ban
    first = sentence.orders()[0]
    assert (first.verb and first.verb.text) == verb


@pytest.mark.parametrize(
    "text",
    [
        "Never merge it without approval.",
        "Do not deploy.",
        "You must not push.",
        "Drafts must never be merged.",
        "Drafts shouldn't be merged.",
        "Nobody should merge it.",
        "Force-pushing is forbidden.",
        "Merging is not allowed.",
        "It is green, so no need to rerun it.",
    ],
)
def test_a_ban_is_an_order_too(text):
    sentence = sentence_of(text)
    assert sentence.is_ban
    assert sentence.is_order
    assert not sentence.orders()


@pytest.mark.parametrize(
    "text",
    ["Build 412 failed.", "Merge queue is stuck.", "Test count: 12", "Build: passing", "What should happen next?"],
)
def test_what_only_looks_like_an_order(text):
    assert not sentence_of(text).is_order
