"""One reading of a payload's prose, which all the prose rules share.

tokens → clauses (mood) → passages (scope) → claims (subject and state)
"""
