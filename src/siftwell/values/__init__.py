"""Text to typed values, refusing rather than guessing."""
