"""The built-in queries: what a starter would otherwise need a wall of shell or jq for."""
