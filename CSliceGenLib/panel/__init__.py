"""The Qt side of the Slicer module. Never imports torch."""
