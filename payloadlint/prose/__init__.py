"""One reading of a payload's prose, which all the prose rules share.

`grammar` cuts the text into passages, sentences and clauses. `claims` finds the statements of changing state in them.
"""
