"""What `hazecast init` does: find the sensors, and write a configuration for them."""
