#!/usr/bin/env python3
"""Checks that winners outlive their daemon and that a reply is all a caller needs.

Tunes the workloads through a daemon (quick where the database has them), kills it with SIGKILL,
starts another, looks every problem up, and runs from_reply.py against it. Needs an NVIDIA GPU.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import workloads
from hone_daemon import serving


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", type=workloads.find, help="names or files")
    parser.add_argument("--bundle", type=Path, required=True, help="unpacked from scripts/bundle")
    parser.add_argument("--db", type=Path, required=True)
    parser.add_argument("--device", default="0")
    args = parser.parse_args()
    hone, files = args.bundle / "bin/hone", args.workloads

    def count(verb: str, address: str) -> int:
        command = [hone, verb, "--server", address, "--json", *files]
        done = subprocess.run(command, stdout=subprocess.PIPE)
        if done.returncode:
            sys.exit(f"hone {verb} ended with status {done.returncode}")
        return len(done.stdout.splitlines())

    with serving(hone, args.db, args.device) as (address, daemon):
        print(f"{count('tune', address)} problems are tuned", flush=True)
        daemon.kill()
    with serving(hone, args.db, args.device) as (address, _):
        print(f"after SIGKILL and a restart, all {count('lookup', address)} hit", flush=True)
        caller = [sys.executable, str(Path(__file__).with_name("from_reply.py")), address]
        sys.exit(subprocess.call([*caller, args.bundle / "share/hone.binpb", *files]))


if __name__ == "__main__":
    main()
