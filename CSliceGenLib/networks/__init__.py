"""What the networks share: their canvas, building blocks, weight files and device."""
