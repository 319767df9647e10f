"""Lists the records that changed between two runs."""
