"""An inbound message together with the sources that it belongs to, and what each of them decodes it to."""

from dataclasses import dataclass

from hazecast.air.hours import HOUR, hour_start
from hazecast.config.stations import Route
from hazecast.errors import InputError
from hazecast.inputs.devices import Decoded, decode
from hazecast.mqtt.connection import InboundMessage


@dataclass(slots=True)
class RoutedMessage:
    """A message and its routes. It is decoded when first needed, so a buffer that cannot be saved stays small."""

    message: InboundMessage
    routes: list[Route]
    queued: bool = False  # it may have waited at the broker for long
    _decoded: list[tuple[Route, Decoded | Exception]] | None = None

    def decoded(self) -> list[tuple[Route, Decoded | Exception]]:
        """Return each route with the message's readings, or with the reason why there are none."""
        if self._decoded is None:  # an empty payload is how a retained message is cleared
            self._decoded = [(route, self._decode(route)) for route in self.routes if self.message.payload]
        return self._decoded

    def can_wait(self) -> bool:
        """Return whether it holds only samples of the hour under way, which nothing needs until that ends."""
        now = self.message.arrived
        for route, decoded in self.decoded():
            if isinstance(decoded, Exception):
                return False
            hour = hour_start(now, route.station.zone)
            for reading in decoded.readings:
                start = now - reading.period if reading.time is None else reading.time
                if start < hour or start + reading.period >= hour + HOUR:
                    return False
        return True

    def _decode(self, route: Route) -> Decoded | Exception:
        message, zone = self.message, route.station.zone
        try:
            return decode(
                route.source, message.topic, message.payload, zone=zone, arrived=message.arrived, any_clock=True
            )
        except InputError as error:  # without its traceback, which would keep the parsed payload in memory
            return InputError(str(error))
        except Exception as error:  # a message that crashed the agent would come back for ever
            return error
