"""The process that runs the networks for the panel, and its messages."""
