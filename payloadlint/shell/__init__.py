"""Shell structure, read without running anything."""
