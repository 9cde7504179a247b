"""Every decision about a loop and every change to its state, as pure functions of state, observation and time."""
