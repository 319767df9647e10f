"""Bytes to a tree, and what a reader sees in it."""
