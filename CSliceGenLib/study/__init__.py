"""Visits and cohorts."""
