"""Talking to an MQTT broker: the agent's connection, a tool's temporary one, and a broker for trials."""
