"""Draws each problem's ratio to the peer as SVG: a bar a problem, grouped by workload."""

import math
from xml.etree import ElementTree

from results import Result, Run

LEFT, TOP, PLOT_HEIGHT, BOTTOM, STEP, GAP = 48, 64, 300, 110, 4, 14
WIN, LOSS, INK, STRICT, GRID = "#7fb2dd", "#e0604c", "#222222", "#d98a00", "#dddddd"


def _add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: object) -> None:
    ElementTree.SubElement(parent, tag, _named(attributes)).text = text


def _named(attributes: dict[str, object]) -> dict[str, str]:
    return {
        name.replace("_", "-"): f"{value:.1f}" if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }


def _ratios(result: Result) -> tuple[float, float, float]:
    """To the peer, to the peer with dependent launch off, and to the fastest library route."""
    r = result
    return r.peer_us / r.time_us, r.peer_us / r.serial_us, r.fastest_us / r.time_us


def draw(run: Run) -> str:
    groups = {
        name: sorted(compared, key=_ratios, reverse=True)
        for name, members in run.by_workload().items()
        if (compared := [result for result in members if result.compared])
    }
    powers = [math.log2(x) for rows in groups.values() for row in rows for x in _ratios(row)]
    low, high = math.floor(min([-1.0, *powers])), math.ceil(max([2.0, *powers]))
    width = max(900, LEFT + sum(len(rows) * STEP + GAP for rows in groups.values()) + 2 * GAP)
    height = TOP + PLOT_HEIGHT + BOTTOM

    def y(ratio: float) -> float:
        return TOP + PLOT_HEIGHT * (high - math.log2(ratio)) / (high - low)

    frame = {"viewBox": f"0 0 {width} {height}", "font_family": "sans-serif", "font_size": 12}
    svg = ElementTree.Element("svg", _named(frame), xmlns="http://www.w3.org/2000/svg")
    _add(svg, "rect", width=width, height=height, fill="white")
    _add(svg, "text", f"Peer's time / Hone's time. {run.machine}", x=LEFT, y=22, font_size=14)
    legend = {
        WIN: "\u25a0 faster than the peer",
        LOSS: "\u25a0 slower than the peer",
        INK: "\u25cf dependent launch off",
        STRICT: "\u25cf against the fastest library route of all",
    }
    for place, (colour, text) in enumerate(legend.items()):
        _add(svg, "text", text, x=LEFT + 170 * place, y=44, fill=colour)
    for power in range(low, high + 1):
        level = y(2**power)
        _add(svg, "line", x1=LEFT, x2=width, y1=level, y2=level, stroke=GRID if power else INK)
        _add(svg, "text", f"{2**power:g}x", x=LEFT - 6, y=level + 4, text_anchor="end")

    x = LEFT + GAP
    for name, rows in groups.items():
        place_label = f"translate({x + len(rows) * STEP // 2} {TOP + PLOT_HEIGHT + 14}) rotate(-40)"
        _add(svg, "text", name, transform=place_label, text_anchor="end")
        for row in rows:
            on, off, fastest = _ratios(row)
            bar = ElementTree.SubElement(svg, "g")
            _add(bar, "title", f"{row.problem['label']}: {on:.2f}x ({off:.2f}x)")
            top, bottom = sorted((y(on), y(1)))
            fill = WIN if on >= 1 else LOSS
            _add(bar, "rect", x=x, y=top, width=STEP - 1, height=bottom - top, fill=fill)
            _add(bar, "circle", cx=x + 1.5, cy=y(fastest), r=1.5, fill=STRICT)
            _add(bar, "circle", cx=x + 1.5, cy=y(off), r=1.5, fill=INK)
            x += STEP
        x += GAP
    return ElementTree.tostring(svg, encoding="unicode") + "\n"
