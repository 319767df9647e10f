"""The engine loop and its policies."""
