"""The rows. Each has a service of its own, with an empty store."""

from benchmarks.production import drawing, fuzzing, kills, load
from benchmarks.production.crowd import CLIENTS
from benchmarks.rows import Section, Target

_DRAWN = f"is drawn in {drawing.MOST_SECONDS:g} s"
_ROWS = (
    Target("service-answers", f"{CLIENTS} clients for {load.SECONDS} s get only valid plans or 429", load.answers),
    Target("service-health", f"meanwhile `/healthz` stays under {1000 * load.SLOWEST_PROBE:g} ms", load.health),
    Target("service-memory", f"and memory grows under {load.MOST_GROWTH:.0%} from the second quarter on", load.memory),
    Target("service-kill-worker", "`kill -9` of a worker under load costs no answer and loses nothing", kills.worker),
    Target("service-kill-server", "`kill -9` of the server under load loses nothing acknowledged", kills.server),
    Target("service-plan-page", f"a {drawing.NODES:,}-node plan {_DRAWN}", drawing.plan),
    Target("service-front-page", f"a {drawing.POINTS}-point front {_DRAWN}", drawing.front),
    Target("service-schemathesis", "no 5xx", fuzzing.server_errors),
)
SECTION = Section("service", Target.COLUMNS, _ROWS)
