"""Reads saved pages from files, folders, WARC archives and state files, and writes WARC archives."""
