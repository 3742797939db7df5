#!/usr/bin/env python3
"""Prints the table, or draws the chart, of rows that compare.py measured. Needs no GPU."""

import argparse
import re
import statistics
from pathlib import Path

import chart
import results
from results import Result, Run
from targets import GROUPS, Group

LEGEND = """\
Ratios are the other side's time over Hone's, as geometric means; in brackets, with dependent launch
off. Strict covers only the problems that a strict peer ran, counted where that is not all of them.
"""


def _markdown(header: str, rows: list[list[str]]) -> str:
    columns = header.split("|")
    escaped = [[re.sub(r"([\\|`*\[<])", r"\\\1", " ".join(c.split())) for c in row] for row in rows]
    lines = [columns, ["---"] * len(columns), *escaped]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _ratios(rows: list[Result], side: str) -> tuple[float, float]:
    """With dependent launch on and off."""
    return (
        statistics.geometric_mean(getattr(r, side) / r.time_us for r in rows),
        statistics.geometric_mean(getattr(r, side) / r.serial_us for r in rows),
    )


def _pair(rows: list[Result], side: str) -> str:
    have = [row for row in rows if getattr(row, side)]
    if not have:
        return "-"
    count = f", {len(have)} of {len(rows)}" if len(have) < len(rows) else ""
    return "{:.2f}x ({:.2f}x)".format(*_ratios(have, side)) + count


def _summary(group: Group, members: list[Result]) -> list[str]:
    name = f"{group.workload}: {group.part}" if group.part else group.workload
    rows = [row for row in members if row.compared]
    count = str(len(rows)) if len(rows) == len(members) else f"{len(rows)} of {len(members)}"
    if not rows:
        return [name, count] + ["-"] * 9
    on, off = _ratios(rows, "peer_us")
    floor = statistics.fmean(row.floor_us / row.time_us for row in rows)
    worst = min(rows, key=lambda row: row.peer_us / row.time_us)
    least = worst.peer_us / worst.time_us
    goals = [
        (f"{group.on:g}x", on, group.on),
        (f"{group.off:g}x off", off, group.off),
        (f"floor {group.floor:g}", floor, group.floor),
        (f"each {group.each:g}x", least, group.each),
    ]
    verdicts = [text + (" missed" if got < goal else " met") for text, got, goal in goals if goal]
    return [
        name,
        count,
        f"{statistics.geometric_mean(row.time_us for row in rows):.2f}",
        f"{statistics.geometric_mean(row.peer_us for row in rows):.2f}",
        *(_pair(rows, side) for side in ("peer_us", "bare_us", "strict_us", "fastest_us")),
        f"{floor:.2f}",
        f"{least:.2f}x {worst.problem['label']}",
        ", ".join(verdicts),
    ]


def table(run: Run) -> str:
    found = run.by_workload()
    others = [Group(name) for name in found if all(name != group.workload for group in GROUPS)]
    rows = [
        _summary(group, members)
        for group in GROUPS + others
        if (members := [r for r in found.get(group.workload, []) if group.holds(r.problem)])
    ]
    header = (
        "Workload|Problems|Hone, us|Peer, us|Peer|Bare|Strict|Fastest|Floor / time|Worst|Targets"
    )
    return f"{_markdown(header, rows)}\n{LEGEND}{run.machine}\n"


def problems(run: Run) -> str:
    """Every problem, the worst of each workload first."""
    rows = [
        [r.workload, f"{r.problem['label']} {r.problem['dtype']}"]
        + [_pair([r], "peer_us") if r.compared else "-"]
        + [
            f"{us:.2f}" if us else "-"
            for us in (r.time_us, r.serial_us, r.peer_us, r.bare_us, r.strict_us, r.floor_us)
        ]
        + [r.kernel]
        for members in run.by_workload().values()
        for r in sorted(members, key=lambda r: r.compared and r.peer_us / r.time_us)
    ]
    return _markdown("Workload|Problem|Ratio|Hone, us|Off|Peer|Bare|Strict|Floor|Kernel", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", type=Path, help="later files replace earlier ones' rows")
    parser.add_argument("--problems", action="store_true", help="one line a problem instead")
    parser.add_argument("--svg", type=Path, help="also draw the chart in this file")
    args = parser.parse_args()
    run = results.read(args.rows)
    print(problems(run) if args.problems else table(run), end="")
    if args.svg:
        args.svg.write_text(chart.draw(run))


if __name__ == "__main__":
    main()
