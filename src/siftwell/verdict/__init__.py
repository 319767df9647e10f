"""Sums up a run, and says whether it can be trusted."""
