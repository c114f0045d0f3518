"""Files in: HU, LPS and millimetres, checked once at the door."""
