"""What sensors, loggers and gateways send over MQTT, turned into readings."""

from hazecast.inputs.devices.decoder import Decoded, decode
from hazecast.inputs.devices.payload import LARGEST_PAYLOAD
from hazecast.inputs.devices.recognition import recognise
from hazecast.inputs.devices.source import Source

__all__ = ["LARGEST_PAYLOAD", "Decoded", "Source", "decode", "recognise"]
