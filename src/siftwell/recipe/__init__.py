"""The frozen plan that TOML files and Record classes compile to."""
