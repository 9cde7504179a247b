"""This package starts an agent, and reads what its client prints."""
