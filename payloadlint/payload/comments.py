"""The comments that are addressed to payloadlint, and so are never sent."""

from payloadlint.payload.model import Payload
from payloadlint.text.source import Span

_PREFIX = "payloadlint:"


def own_comments(payload: Payload) -> list[tuple[Span, str]]:
    """Return the place of each `<!-- payloadlint: … -->` comment, and its text after the colon on one line."""
    texts = (" ".join(payload.text_at(span)[4:].removesuffix("-->").split()) for span in payload.comments)
    return [
        (span, text[len(_PREFIX) :].strip())
        for span, text in zip(payload.comments, texts, strict=True)
        if text.startswith(_PREFIX)
    ]


def directives(payload: Payload) -> list[tuple[Span, str]]:
    """Return payloadlint's comments, except the one in which `rewrite` keeps the text that it removed."""
    return [(span, text) for span, text in own_comments(payload) if not text.startswith("removed")]


def has_lapsing_suppression(payload: Payload) -> bool:
    return any(" until " in text or " while " in text for _, text in directives(payload))
