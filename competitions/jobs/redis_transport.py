"""Kombu's Redis transport, mended so that a worker whose processes are all busy survives an outage."""

from typing import Any

from kombu.transport import redis, virtual


class QoS(redis.QoS):
    def ack(self, delivery_tag: Any) -> None:
        try:
            super().ack(delivery_tag)
        finally:
            # Kombu keeps the prefetch slot of a message that it could not acknowledge. With every slot kept, the
            # worker never reads again, so it never notices the lost connection and never reconnects.
            virtual.QoS.ack(self, delivery_tag)


class Channel(redis.Channel):
    QoS = QoS


class Transport(redis.Transport):
    Channel = Channel
