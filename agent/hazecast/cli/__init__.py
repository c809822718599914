"""The command line: `main` finds a command, `commands` holds one module for each, and `views` prints results."""
