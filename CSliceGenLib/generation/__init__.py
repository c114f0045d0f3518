"""A slice carried to its target level."""
