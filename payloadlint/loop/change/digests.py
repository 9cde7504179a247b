"""Telling texts apart without keeping their secrets."""

import hashlib

from payloadlint.text.masking import mask

_SEAL = "\0"  # cleaned text has none


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def sealed(text: str) -> str:
    """Mask a text, and add a digest so that it still differs from any other text."""
    masked = mask(text)
    return text if masked == text else f"{masked}{_SEAL}{digest(text)}"


def unsealed(text: str) -> str:
    """Return the masked text without its digest, for showing."""
    return text.partition(_SEAL)[0]
