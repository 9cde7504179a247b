"""Ticks: whether to send, what the agent answered, and when to park."""
