"""Which requests a recipe makes: the first ones, and those that each reply leads to. No network."""
