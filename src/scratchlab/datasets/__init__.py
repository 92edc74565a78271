"""Reading bundled, public and user-supplied data into a `Dataset`."""
