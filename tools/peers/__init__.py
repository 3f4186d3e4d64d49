"""Times vibench against the fastest programs that do the same work."""
