"""An epoch in words: a line for the log, and a page for --once and --dry-run."""

from collections import defaultdict
from collections.abc import Sequence

from dispatcher.epoch import Epoch
from instances.errors import counted, printable
from instances.importers.kubernetes.objects import key_of

_MOST_ROWS = 50
_MOST_NAMED = 3


def headline(epoch: Epoch, dry_run: bool = False) -> str:
    bound, evicted = ("Would bind", "evict") if dry_run else ("Bound", "evicted")
    done = f"{bound} {counted(len(epoch.bound), 'pod')}"
    if epoch.evicted:
        done += f" and {evicted} {len(epoch.evicted):,}"
    return f"{done}; {len(epoch.waits):,} waiting"


def log_line(epoch: Epoch) -> str:
    steps = ", ".join(f"{step} {seconds:.2f}" for step, seconds in epoch.seconds.items() if seconds >= 0.005)
    took = f"Took {sum(epoch.seconds.values()):.2f} s" + (f" ({steps})" if steps else "")
    return ". ".join((headline(epoch), *_learned(epoch), took))


def _learned(epoch: Epoch) -> list[str]:
    parts = [f"predicted run times for {counted(len(jobs), 'job')}"] if (jobs := epoch.reading.predicted) else []
    parts += ["a forecast of the pods to come"] if epoch.reading.instance.expected else []
    return [f"Planned with {' and '.join(parts)}"] if parts and epoch.plan else []


def decisions(epoch: Epoch, dry_run: bool = False) -> str:
    waiting = defaultdict(list)
    for wait in epoch.waits:
        waiting[wait.reason.message].append(key_of(wait.pod))
    lines = [
        f"{headline(epoch, dry_run)}." if epoch.bound or epoch.evicted or epoch.waits else "No pod is waiting.",
        *(f"{words}." for words in _learned(epoch)),
        *_section("Bind" if dry_run else "Bound", sorted((key_of(each.pod), each.node) for each in epoch.bound)),
        *_section("Evict" if dry_run else "Evicted", sorted((key_of(each.pod), each.cause) for each in epoch.evicted)),
        *_section("Waiting", sorted((_some(keys), message) for message, keys in waiting.items())),
    ]
    return "".join(f"{printable(line)}\n" for line in lines)


def _some(keys: list[str]) -> str:
    return ", ".join(sorted(keys)) if len(keys) <= _MOST_NAMED else f"{min(keys)} and {len(keys) - 1:,} more"


def _section(title: str, rows: Sequence[tuple[str, str]]) -> list[str]:
    if not rows:
        return []
    shown = rows[:_MOST_ROWS]
    width = max(len(name) for name, _ in shown)
    rest = [f"  ... and {len(rows) - len(shown):,} more"] if len(rows) > len(shown) else []
    return ["", title, *(f"  {name:{width}}  {words}" for name, words in shown), *rest]
