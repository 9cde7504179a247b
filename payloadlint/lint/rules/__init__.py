"""One module a rule, named after its page in rules/. `check(reading)` is a pure function that yields problems."""
