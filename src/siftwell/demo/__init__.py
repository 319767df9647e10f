"""A small practice site and its recipe."""
