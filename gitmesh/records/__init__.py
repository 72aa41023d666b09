"""A record: its id, its clock, its signed line, and the checks on one that arrives."""
