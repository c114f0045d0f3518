"""How good the models are, on scans that hold both source and target."""
