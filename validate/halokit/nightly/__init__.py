"""Runs a site's jobs night after night, and keeps a file for each launch, good or failed."""
