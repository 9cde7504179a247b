"""Text: decoding, positions, edits, cleaning and masking."""
