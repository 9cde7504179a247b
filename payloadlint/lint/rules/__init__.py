"""One module a rule, named after its page in rules/. `check(analysis)` is a pure function that yields problems."""
