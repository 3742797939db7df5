"""Finds the fastest of a library's many routes: screens them all, then times the best in full."""

import math

from peers.case import Case, Route
from peers.guard import Guard
from peers.timer import REPLAYS, Timer
from workloads import Json

SCREEN_LAUNCHES, SCREEN_REPLAYS, FINALISTS = 8, 3, 3


def fastest(case: Case, routes: dict[str, Route], timer: Timer, guard: Guard) -> Json:
    """Each route writes `case.output`. One that is wrong is left out."""
    want = case.expected()

    def time(route: Route, launches: int, replays: int, hopeless_us: float = math.inf) -> float:
        graph = timer.capture(route, case.weights[:launches])
        case.output.fill_(math.nan)
        us = timer.replay(graph, 1) / launches if hopeless_us < math.inf else 0
        if us < hopeless_us:
            us = timer.replay(graph, replays) / launches
        case.check(case.output, want)
        return us

    screened: dict[str, float] = {}
    for name, route in routes.items():
        # A graph's first replay also uploads it, which the 20 us allows for.
        hopeless_us = 2 * min(screened.values(), default=math.inf) + 20
        if us := guard(name, time, route, SCREEN_LAUNCHES, SCREEN_REPLAYS, hopeless_us):
            screened[name] = us
    final = {
        name: us
        for name in sorted(screened, key=screened.__getitem__)[:FINALISTS]
        if (us := guard(name, time, routes[name], len(case.weights), REPLAYS))
    }
    if not final:
        return {"screened": 0}
    best = min(final, key=final.__getitem__)
    return {"us": final[best], "route": best, "routes": final, "screened": len(screened)}
