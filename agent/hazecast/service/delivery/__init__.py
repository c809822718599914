"""Gets notifications to the services that the configuration names."""
