"""Presents a run to people: the HTML report, what happened to one URL, and the list of runs."""
