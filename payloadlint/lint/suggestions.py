"""The query that would replace a claim."""

import re

from payloadlint.config import data
from payloadlint.payload.model import Host
from payloadlint.prose.claims import Claim
from payloadlint.prose.signs import is_no_change
from payloadlint.prose.tokens import TOPICS, Token, tags_of


def written_for(host: Host, command: str) -> str:
    """A query in the form that this host acts on."""
    if "line" in host.forms:
        return f"!{command}"
    if "inline" in host.forms:
        return f"!`{command}`"
    return f"!{{{command}}}" if "braces" in host.forms else f"Run `{command}`"


def ask_instead(claim: Claim, host: Host) -> str:
    return f"delete it and ask on each tick: {written_for(host, _command_for(claim))}"


def _command_for(claim: Claim) -> str:
    # A claim such as `it is still blocked` takes its subject from the sentence.
    tokens = claim.tokens if not tags_of(claim.tokens).isdisjoint((*TOPICS, "ref")) else claim.sentence.tokens
    words = " ".join(token.text for token in tokens)[:400]
    topics = _topics(tokens)
    if is_no_change(claim.tokens, tags_of(claim.tokens)):
        topics = ["change", *topics]
    facts = _facts(tokens, words)
    for entry in data.table("suggestions")["query"]:
        if (
            entry["topic"] not in (topics[0], "any")
            or not set(re.findall(r"\{(\w+)\}", entry["command"])) <= facts.keys()
        ):
            continue
        if re.search(entry.get("words", ""), words):
            return re.sub(r"\{(\w+)\}", lambda match: facts[match[1]], entry["command"])
    raise AssertionError("suggestions.toml must end with an entry for any topic")


def _topics(tokens: list[Token]) -> list[str]:
    """The topic of the subject, which comes first in English; a PR anywhere wins."""
    tags = tags_of(tokens)
    named = [topic for token in tokens for topic in TOPICS[:-1] if topic in token.tags]
    if ("pr" in tags and named[0] != "ci") or (tags & {"ref", "enum"} and not named):
        return ["pr"]
    return named or ["figure"]


def _facts(tokens: list[Token], words: str) -> dict[str, str]:
    facts = {"repo": "<repo>"}
    if number := re.search(r"(?:[#!]|\b(?:pr|mr|request|issue|run|pipeline|build) ?)(\d+)\b", words):
        facts["number"] = number[1]
    if repo := re.search(r"([\w.-]+/[\w.-]+)#\d", words):
        facts["repo"] = repo[1]
    named = (token.raw.strip("`") for token in tokens if token.any("name") and not token.any("state", "weak-state"))
    if name := next((text for text in named if re.fullmatch(r"[\w./:~-]{2,60}", text)), None):
        facts["name"] = name
    if subject := next(
        (
            token.text
            for token in tokens
            if token.any("word")
            and token.text.isalpha()
            and not token.any("determiner", "number", "negation", "now", "latest", "be", "person")
        ),
        None,
    ):
        facts["subject"] = subject
    return facts
