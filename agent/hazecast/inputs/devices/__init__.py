"""What sensors, loggers and gateways send over MQTT, turned into readings."""

from hazecast.inputs.devices.decoder import Decoded, decode
from hazecast.inputs.devices.payload import MAX_PAYLOAD_BYTES
from hazecast.inputs.devices.recognition import recognise
from hazecast.inputs.devices.source import Source

__all__ = ["MAX_PAYLOAD_BYTES", "Decoded", "Source", "decode", "recognise"]
