"""The `linear-returns` command. No notebook imports this package."""
