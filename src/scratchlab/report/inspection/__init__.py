"""What the fitted models learned. The `views` of a registry entry say what its model can show."""
