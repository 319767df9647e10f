"""Whole jobs, from a recipe to output and a verdict. The command line and Python both call these."""
