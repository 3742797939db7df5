"""A `hone serve` process that lasts as long as a `with` block."""

import contextlib
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

DEFAULT_HONE = Path(__file__).parent.parent / "build" / "hone"


@contextlib.contextmanager
def serving(hone: Path, db: Path, device: str) -> Iterator[tuple[str, subprocess.Popen[bytes]]]:
    """Yields the daemon's address and its process."""
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/hone.sock"
        command = [str(hone), "serve", "--listen", f"unix:{path}", "--db", str(db)]
        with subprocess.Popen([*command, "--device", device]) as process:
            try:
                while not _accepts(path):
                    if process.poll() is not None:
                        raise SystemExit(f"hone serve ended with status {process.returncode}")
                    time.sleep(0.05)
                yield f"unix:{path}", process
            finally:
                process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(10)
                process.kill()


def _accepts(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(path) == 0
