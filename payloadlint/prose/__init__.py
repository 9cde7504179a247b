"""One reading of a payload's prose, which all the prose rules share.

Reading: `tokens` → `passages` (with `wrapping` and `scopes`) → `sentences` → `clauses` (with `verbs` and `moods`).
Judging: `statements` → `patterns` for an error, or `evidence` for a warning → `claims`.
"""
