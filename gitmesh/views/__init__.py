"""Read-only compositions of the domain: brief, status, why, search, stats and the like."""
