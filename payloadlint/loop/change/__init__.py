"""Comparing what the queries print with what they printed before."""
