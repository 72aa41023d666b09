"""Putting the mesh into a clone, checking it and taking it out again."""
