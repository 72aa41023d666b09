"""Ways in from other trackers."""
