"""Running a query. Nothing here knows about stored state."""
