"""Telling a frozen worker from a busy one. Panes are only ever read."""
