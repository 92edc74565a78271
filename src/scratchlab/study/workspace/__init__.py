"""Commands that create or change a study directory."""
