"""A user's own classifier, which params.yaml names as `class: "module:Class"`."""
