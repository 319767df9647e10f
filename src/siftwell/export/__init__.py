"""Rows to files and databases."""
