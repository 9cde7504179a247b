"""The queries that a prompt could have: the ones that it names, and the ones that its subjects call for."""
