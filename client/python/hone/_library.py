"""The C++ client, through the C interface of client/c_api.cpp."""

import ctypes
import functools
import json
import os
import shutil
import weakref
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

Message = dict[str, Any]

_NAME = "libhone_client.so"
_NEW = POINTER(c_void_p)
_PARAMETERS: dict[str, list[Any]] = {
    "hone_devices": [c_char_p],
    "hone_connect": [_NEW, *[c_char_p] * 5],
    "hone_open": [_NEW, c_char_p],
    "hone_client_free": [c_void_p],
    "hone_list_devices": [c_void_p],
    "hone_lookup": [c_void_p, c_char_p],
    "hone_tune": [_NEW, c_void_p, c_char_p],
    "hone_tuning_next": [c_void_p],
    "hone_tuning_free": [c_void_p],
    "hone_kernel_load": [_NEW, c_char_p, c_int, c_char_p, c_int],
    "hone_kernel_launch": [c_void_p, c_void_p, POINTER(c_void_p), c_size_t],
    "hone_kernel_free": [c_void_p],
}
_INVALID_ARGUMENT = 3


class Error(RuntimeError):
    """The daemon, the database or the device failed. `code` is a gRPC status code."""

    def __init__(self, message: str, code: int = 13) -> None:
        super().__init__(message)
        self.code = code


def _path() -> str:
    if named := os.environ.get("HONE_LIBRARY"):
        return named
    package = Path(__file__).resolve().parent
    folders = [package / "lib", package / "../../../build/client"]
    if program := shutil.which("hone"):
        folders.append(Path(program).resolve().parent.parent / "lib")
    return next((str(folder / _NAME) for folder in folders if (folder / _NAME).exists()), _NAME)


@functools.cache
def library() -> ctypes.CDLL:
    # A process gets one OpenSSL, and Python's may be newer than the one that the library finds.
    import ssl  # noqa: F401

    try:
        loaded = ctypes.CDLL(_path())
    except OSError as error:
        raise ImportError(f"{error}. Install Hone, or set HONE_LIBRARY to its {_NAME}.") from None
    for name, parameters in _PARAMETERS.items():
        getattr(loaded, name).argtypes = parameters
    loaded.hone_reply.restype = c_char_p
    return loaded


def call(name: str, *arguments: Any) -> None:
    if code := getattr(library(), name)(*arguments):
        message = library().hone_reply().decode(errors="replace")
        raise ValueError(message) if code == _INVALID_ARGUMENT else Error(message, code)


def reply() -> Any:
    """The answer to this thread's last call."""
    return json.loads(library().hone_reply())


def encode(message: Message) -> bytes:
    return json.dumps(message).encode()


class Handle:
    """Owns what the function `create` makes, and passes for it in a call."""

    def __init__(self, create: str, free: str, *arguments: Any) -> None:
        pointer = c_void_p()
        call(create, ctypes.byref(pointer), *arguments)
        self._as_parameter_ = pointer
        self.close = weakref.finalize(self, getattr(library(), free), pointer)
        # At exit, other threads may still be using it.
        self.close.atexit = False  # type: ignore[misc]
