"""The `cslicegen` command."""
