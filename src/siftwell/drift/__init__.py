"""Compares a run with the last good one, to notice that the site has changed under the recipe."""
