"""The `check` command: finding files, checking them in batches, the baseline, reports and fixes."""
