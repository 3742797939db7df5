"""Client of the Hone kernel autotuning service. Messages are dictionaries, spelled as in JSON."""

from hone._library import Error, Message
from hone.client import Client, connect, open_database
from hone.device import Device, devices
from hone.kernel import Kernel, Tensor

__all__ = [
    "Client",
    "Device",
    "Error",
    "Kernel",
    "Message",
    "Tensor",
    "connect",
    "devices",
    "open_database",
]
