"""From pages to a recipe, and from a broken recipe to a mended one."""
