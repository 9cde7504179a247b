"""Where a prompt first tells the agent to read current state, for hosts that run no query themselves."""
