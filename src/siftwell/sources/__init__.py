"""Saved pages: files, folders, WARC archives and state files."""
