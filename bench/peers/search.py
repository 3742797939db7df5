"""Finds the fastest of a library's many routes: screens them all, then times the best in full."""

import math
from collections.abc import Callable, Mapping

from peers.case import Case, Route
from peers.guard import Guard
from peers.timer import REPLAYS, Timer
from workloads import Json

SCREEN_LAUNCHES, SCREEN_REPLAYS, FINALISTS = 8, 3, 3


def time_each(
    routes: Mapping[str, Route], time: Callable[[Route, float], float], guard: Guard
) -> dict[str, float]:
    """`time` also gets the best time so far. A route that fails is left out."""
    times: dict[str, float] = {}
    for name, route in routes.items():
        if us := guard(name, time, route, min(times.values(), default=math.inf)):
            times[name] = us
    return times


def fastest(case: Case, routes: dict[str, Route], timer: Timer, guard: Guard) -> Json:
    """Each route writes `case.output`. One that is wrong is left out."""
    want = case.expected()

    def race(names: list[str], launches: int, replays: int) -> dict[str, float]:
        def time(route: Route, best_us: float) -> float:
            graph = timer.capture(route, case.weights[:launches])
            case.output.fill_(math.nan)
            us = timer.replay(graph, launches, replays, best_us)
            case.check(case.output, want)
            return us

        return time_each({name: routes[name] for name in names}, time, guard)

    screened = race(list(routes), SCREEN_LAUNCHES, SCREEN_REPLAYS)
    finalists = sorted(screened, key=screened.__getitem__)[:FINALISTS]
    final = race(finalists, len(case.weights), REPLAYS)
    if not final:
        return {"screened": 0}
    best = min(final, key=final.__getitem__)
    return {"us": final[best], "route": best, "routes": final, "screened": len(screened)}
