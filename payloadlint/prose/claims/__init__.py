"""Finding the statements that assert state which can change."""
