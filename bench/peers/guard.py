"""Keeps the failure of one route from costing the others."""

import sys
from collections.abc import Callable
from typing import TypeVar

import torch

T = TypeVar("T")


class Guard:
    def __init__(self, label: str, fatal: list[str], announce: Callable[[str], None]) -> None:
        """`fatal` names the routes that killed an earlier worker; `announce` says whom to blame."""
        self._label, self._fatal, self._announce = label, fatal, announce
        self.failed = dict.fromkeys(fatal, "crashed or hung its process")

    def __call__(self, route: str, work: Callable[..., T], *arguments: object) -> T | None:
        if route in self._fatal:
            return None
        self._announce(route)
        result = None
        try:
            result = work(*arguments)
            torch.cuda.synchronize()
            self.failed.pop(route, None)
        except Exception as error:
            result, self.failed[route] = None, f"{type(error).__name__}: {error}"[:300]
            print(f"{self._label}: {route}: {self.failed[route]}", file=sys.stderr, flush=True)
            raise_if_poisoned()
        self._announce("")
        return result


def raise_if_poisoned() -> None:
    """A fault or a broken capture spoils the process, and fails one of these calls."""
    torch.cuda.empty_cache()
    torch.randn(1, device="cuda")
    torch.cuda.synchronize()
