"""Calling the tools of MCP servers. Only `client` and `transports` need the SDK."""
