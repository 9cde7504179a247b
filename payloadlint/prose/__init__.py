"""One reading of a payload's prose, which all the prose rules share.

tokens → clauses and their moods → passages and their scopes → claims
"""
