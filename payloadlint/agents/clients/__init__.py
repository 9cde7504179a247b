"""One reader for each client. `read(events)` gives the reply, or None if the events are not of its shape."""
