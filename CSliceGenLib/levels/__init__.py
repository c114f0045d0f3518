"""The vertebral scale and body-part regression."""
