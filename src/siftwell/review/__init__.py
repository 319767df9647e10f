"""Is this run to be trusted, and what changed?"""
