"""Commands that join `hazecast` through an entry point. They load without the `train` extra."""
