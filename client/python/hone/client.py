"""Getting kernels from a daemon or from a database file."""

import contextlib
import os
from collections.abc import Callable, Iterable
from typing import Any

from hone._library import Handle, Message, call, encode, reply
from hone.device import Device

File = str | os.PathLike[str]


class Client:
    """Made by `connect` or `open_database`. Threads may share one.

    `device` is one of `hone.devices()`, a name such as "H100", or None where there is only one
    kind. `options` are further fields of the service's request, such as `budget_seconds=5`.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def lookup(
        self, problems: Iterable[Message], device: Device | str | None = None, **options: Any
    ) -> list[Message]:
        """One result a problem, in order. Never waits for tuning."""
        call("hone_lookup", self._handle, _request(problems, device, options))
        return list(reply().get("results", []))

    def tune(
        self,
        problems: Iterable[Message],
        device: Device | str | None = None,
        progress: Callable[[Message], object] | None = None,
        **options: Any,
    ) -> list[Message]:
        """Tunes what is not cached; results are in the problems' order. An exception cancels."""
        request = _request(problems, device, options)
        results: list[Message] = []
        with contextlib.closing(
            Handle("hone_tune", "hone_tuning_free", self._handle, request)
        ) as tuning:
            while True:
                call("hone_tuning_next", tuning)
                if (event := reply()) is None:
                    return sorted(results, key=lambda result: result.get("index", 0))
                if "result" in event:
                    results.append(event["result"])
                elif progress:
                    progress(event["progress"])

    def list_devices(self) -> list[Message]:
        """The kinds of device that the daemon tunes on or has records for."""
        call("hone_list_devices", self._handle)
        return list(reply().get("kinds", []))


def connect(
    address: str = "", *, ca: File = "", certificate: File = "", key: File = "", token: File = ""
) -> Client:
    """To `hone serve`, by default where it listens by default. With any file, the link is TLS."""
    words = map(os.fsencode, (address, ca, certificate, key, token))
    return Client(Handle("hone_connect", "hone_client_free", *words))


def open_database(file: File) -> Client:
    """Reads a database with no daemon. It cannot tune."""
    return Client(Handle("hone_open", "hone_client_free", os.fsencode(file)))


def _request(problems: Iterable[Message], device: Device | str | None, options: Message) -> bytes:
    if isinstance(problems, dict):
        raise TypeError("problems must be a list of problems")
    target = dict(options.get("target", {}))
    if isinstance(device, Device):
        target["device"] = device.kind
    elif device:
        target["deviceName"] = device
    defaults = {"include": {"codeObject": True}}
    return encode({**defaults, **options, "problems": list(problems), "target": target})
