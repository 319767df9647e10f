"""From what a recipe read on the old pages to a recipe that reads the same on the new ones."""
