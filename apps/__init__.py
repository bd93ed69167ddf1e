"""The `tsim` command: one thin module for each subcommand."""
