"""What hosts allow and ask for: robots.txt, pace, pauses, and when to stop following a family of URLs."""
