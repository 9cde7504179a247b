"""Telling texts apart without keeping their secrets."""

import hashlib

from payloadlint.text.masking import mask

_SEAL = "\0"  # cleaned text has none


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]


def sealed(text: str) -> str:
    """Masked, and still different from any other text."""
    masked = mask(text)
    return text if masked == text else f"{masked}{_SEAL}{digest(text)}"


def unsealed(text: str) -> str:
    """The masked text alone, for showing."""
    return text.partition(_SEAL)[0]
