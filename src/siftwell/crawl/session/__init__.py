"""What a request carries: cookies, secrets and a signed-in session."""
