"""Runs a function in worker processes or on a Dask cluster."""
