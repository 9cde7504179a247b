"""Starting an agent, and reading what its client prints."""
