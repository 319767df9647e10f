"""A run as people read it: the HTML report, the story of one URL, the list of runs."""
