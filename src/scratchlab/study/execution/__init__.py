"""Worker processes, caches of finished work, and code fingerprints."""
