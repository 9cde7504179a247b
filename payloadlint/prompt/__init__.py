"""The prompt: its frame, values and templates. Nothing here runs a command or knows of stored state."""
