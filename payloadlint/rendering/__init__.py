"""Run a payload's queries and build its prompt. Nothing here knows about stored state."""
