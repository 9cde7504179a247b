"""Where a prompt tells the agent to read, what it reads, and which query could do that reading."""
