"""This machine's devices."""

from dataclasses import dataclass

from hone._library import Message, call, reply


@dataclass(frozen=True)
class Device:
    kind: Message
    # Among its vendor's devices: the index that PyTorch uses.
    ordinal: int

    @property
    def emulated(self) -> bool:
        return bool(self.kind["vendor"] == "EMULATOR")


def devices(selector: str = "gpu") -> list[Device]:
    """Takes what `--device` takes: "gpu", indices, "cpu", "cpu:ARCH" or "auto". Never empty."""
    call("hone_devices", selector.encode())
    return [Device(**device) for device in reply()]
