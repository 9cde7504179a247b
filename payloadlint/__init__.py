"""Lint and render the prompts that cron jobs and loops send to AI agents."""

__version__ = "0.1.0"
