"""One request gives one reply."""
