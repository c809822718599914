"""First stage: from a file's bytes to a table of named columns, and its publisher if that can be told."""
