"""Regions, tissues and their areas."""
