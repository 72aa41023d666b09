"""One module for each concept: its fold, its queries and its operations.

An operation is a function of a `Tx`, which carries the caller.
"""
