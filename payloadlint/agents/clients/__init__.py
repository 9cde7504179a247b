"""Each client has one reader. Its `read(events)` gives the reply, or None if the events are not of its shape."""
