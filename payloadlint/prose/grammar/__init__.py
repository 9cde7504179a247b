"""Cutting prose into passages, sentences and clauses, and telling what each one does."""
