"""The `scratchlab` command, with one module per subcommand. Lazy imports keep `--help` fast."""
