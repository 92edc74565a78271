"""The public datasets, and how they are downloaded."""
