"""Which field of a node or a job a column's heading stands for."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from typing import NamedTuple

from instances.errors import quote
from instances.importers.measures import Reader, bytes_in, cores_in, seconds_in, splits, truth
from instances.importers.tables import integer, number, whole_number
from instances.importers.traces.cells import name
from instances.importers.worksheets import cells
from instances.importers.worksheets.cells import InUnit, unitless
from instances.quantities import amount
from instances.quantities import number as signed_number

OF_TYPE = "gpu_types"  # starts the path of what a row of nodes says about its GPU type


class Column(NamedTuple):
    """`path` leads to its value in an entry. `rank` is the place of its heading among the field's names."""

    path: tuple[str, ...]
    read: Reader
    rank: int = 0
    assumes_seconds: bool = False


class _Field(NamedTuple):
    in_unit: InUnit
    others: str = ""  # its other names, without spaces


_NAME, _NAMES, _NESTED = unitless(name), unitless(cells.names), unitless(cells.nested)
_NUMBER, _TRUTH = unitless(signed_number), unitless(truth)
_WHOLE = unitless(whole_number, "count", "#")
_LABELS = unitless(cells.pairs(str))
_GPU_COUNTS = "gpu numgpus numgpu ngpus numberofgpus #gpus #gpu #ofgpus accelerators acceleratorcount"
_GPU_TYPES = "gpumodel acceleratortype acceleratorname accelerator"
_BOTH = {
    "count": _Field(_WHOLE, "quantity qty copies"),
    "cpu": _Field(cores_in, "cpus vcpu vcpus cores numcpus ncpus #cpus #cores"),
    "memory": _Field(bytes_in, "mem ram"),
    "resources": _Field(unitless(cells.pairs(amount))),
    "labels": _Field(_LABELS, "tags"),
    "datasets": _Field(_NAMES, "dataset"),
}
_FIELDS: Mapping[str, Mapping[str, _Field]] = {
    "nodes": {
        "name": _Field(
            unitless(cells.entry_name),
            "nodename node hostname host machine server nodeid id nodetype machinetype instancetype",
        ),
        **_BOTH,
        "count": _Field(_WHOLE, "quantity qty copies nodes nodecount numnodes numberofnodes #nodes #ofnodes"),
        "gpus": _Field(_WHOLE, _GPU_COUNTS),
        "gpu_type": _Field(_NAME, _GPU_TYPES),
        f"{OF_TYPE}.memory": _Field(bytes_in, "gpumemory gpumem gpuram vram"),
        f"{OF_TYPE}.speed": _Field(_NUMBER, "gpuspeed"),
        "taints": _Field(unitless(cells.taints), "taint"),
        "price": _Field(cells.price_in, "cost hourlyprice hourlycost hourlyrate rate"),
        "fixed_price": _Field(cells.price_in, "fixedcost"),
        "spot": _Field(_TRUTH, "isspot"),
        "interruptions_per_hour": _Field(unitless(number), "interruptionsh interruptionshour"),
        "state": _Field(unitless(str.casefold), "status"),
        "boot_time": _Field(seconds_in, "boot startuptime"),
        "images": _Field(_NAMES),
        "cpu_speed": _Field(_NUMBER),
        "power": _Field(cells.watts_in, "watts"),
        "closes_in": _Field(seconds_in),
    },
    "jobs": {
        "name": _Field(unitless(cells.entry_name), "jobname job workload jobid id"),
        **_BOTH,
        "replicas": _Field(_WHOLE, "workers numreplicas gangsize"),
        "gpus": _Field(unitless(cells.gpus, "count", "#"), _GPU_COUNTS),
        "gpu_memory": _Field(bytes_in, "gpumem gpuram vram"),
        "gpu_types": _Field(_NAMES, f"gputype {_GPU_TYPES}"),
        "runtime": _Field(cells.runtime_in, "duration estimate estimatedruntime expectedruntime walltime"),
        "runtime_upper": _Field(cells.runtime_in),
        "true_runtime": _Field(cells.runtime_in),
        "priority": _Field(unitless(integer), "prio"),
        "deadline": _Field(seconds_in, "due duein duedate dueby"),
        "queue": _Field(_NAME, "tenant"),
        "user": _Field(_NAME, "owner"),
        "allow_spot": _Field(_TRUTH, "spot spotok spotallowed"),
        "checkpoint_interval": _Field(seconds_in, "checkpoint checkpointevery"),
        "node_selector": _Field(_LABELS, "selector"),
        "tolerations": _Field(unitless(cells.tolerations), "toleration tolerates"),
        "traffic": _Field(bytes_in),
        "elastic.min": _Field(_WHOLE, "minreplicas"),
        "elastic.max": _Field(_WHOLE, "maxreplicas"),
        "running.replicas": _Field(unitless(cells.hosts), "runningon"),
        "running.since_checkpoint": _Field(seconds_in, "sincecheckpoint"),
        "running.remaining": _Field(seconds_in, "remaining"),
        **dict.fromkeys(["weight", "value", "sla_weight"], _Field(_NUMBER)),
        **dict.fromkeys(["waited", "restart_time", "arrives"], _Field(seconds_in)),
        **dict.fromkeys(["within", "profile", "image"], _Field(_NAME)),
        **dict.fromkeys(["preemptible", "may_preempt", "movable"], _Field(_TRUTH)),
        **dict.fromkeys(["roles", "elastic", "running", "promised", "spread_slowdown"], _Field(_NESTED)),
        **dict.fromkeys(["node_affinity", "prefer", "near", "apart", "spread"], _Field(_NESTED)),
    },
}
_BY_NAME = {
    section: {
        spelling: (field, rank)
        for field, known in fields.items()
        for rank, spelling in enumerate([re.sub("[._]", "", field), *known.others.split()])
    }
    for section, fields in _FIELDS.items()
}
_PLACES = ("region", "zone", "rack", "pool")  # labels of a node, and what a job selects
_JOB_LABELS = ("team", "project")
_MAPS: Mapping[str, Mapping[str, tuple[str, Reader]]] = {
    "nodes": {"label": ("labels", str), "resource": ("resources", amount)},
    "jobs": {
        "label": ("labels", str),
        "resource": ("resources", amount),
        "selector": ("node_selector", str),
        "nodeselector": ("node_selector", str),
    },
}
_KEYED = re.compile(r"(label|resource|(?:node[ _-]?)?selector)s?(?:\s*[:.=]\s*|[\s_]+)(\S.*)", re.IGNORECASE)
_TYPE_AND_UNIT = re.compile(r"(\s*[:.])?[\s_(\[-]*(?:on[ _])?([^()\[\]]+?)[)\]]?(?:[\s_]*[(\[](\w+)[)\]])?")
_FOR_EACH = {
    "nodes": re.compile(r"(?:[\s_]per[\s_]|/)(?:node|machine|host|server)\b", re.IGNORECASE),
    "jobs": re.compile(r"(?:[\s_]per[\s_]|/)(?:replica|worker|pod)\b", re.IGNORECASE),
}
_VITAL = ("price", "memory", "cpu", "gpus", "runtime", "deadline")  # without one, a plan is another plan
_SPLIT_OR_NOT = "name it replicas, and give gpus, cpu and memory for each replica"
_UNCLEAR = {
    "nodes": {"totalgpus": "give gpus for each node", "pricepergpu": "give price for the whole node"},
    "jobs": dict.fromkeys(["nodes", "numnodes", "#nodes"], _SPLIT_OR_NOT) | {"totalgpus": "give gpus for each replica"},
}


def column_for(
    heading: str, section: str, topology: Collection[str] = (), types: Collection[str] = ()
) -> Column | None:
    """None for a heading that is no field's. `types` are the known GPU types, in lower case."""
    heading = unicodedata.normalize("NFKC", heading)
    if label := _label(heading, section, topology):
        return label
    for stem, unit, rest in splits(_FOR_EACH[section].sub("", heading)):
        if stem in _BY_NAME[section]:
            field, rank = _BY_NAME[section][stem]
            in_unit = _FIELDS[section][field].in_unit
            with suppress(ValueError):
                timed = in_unit in (seconds_in, cells.runtime_in)
                return Column(tuple(field.split(".")), in_unit(unit), rank, timed and not unit)
            if in_unit is cells.runtime_in and (per_type := _runtime_on_type(field, rest, types)):
                return per_type
    return None


def likely_mistake(heading: str, section: str, given: Collection[str]) -> str | None:
    """Why a column that is no field's is probably meant as one that the table doesn't otherwise give."""
    absent = {spelling: field for spelling, (field, _) in _BY_NAME[section].items() if field not in given}
    for stem, unit, rest in splits(heading):
        if advice := _UNCLEAR[section].get(stem):
            return f"could be read in two ways; {advice}"
        if stem in absent and re.match(r"\s*[(\[/$€£]", rest):
            try:
                _FIELDS[section][absent[stem]].in_unit(unit)
            except ValueError as error:
                return str(error)
    stem = re.sub(r"[(\[].*|[\W_]", "", heading.casefold())
    if meant := next((spelling for spelling in absent if _resembles(stem[:80], spelling)), None):
        return f"unknown column; did you mean {quote(absent[meant].replace(f'{OF_TYPE}.', 'gpu_'))}?"
    return None


def _resembles(stem: str, spelling: str) -> bool:
    """Strictly, since Notes is near to nodes, Owner to power, and Country to count."""
    if spelling in _VITAL and spelling in stem:
        return True
    swapped = stem[:1] == spelling[0] and sorted(stem) == sorted(spelling)
    return swapped or SequenceMatcher(None, stem, spelling).ratio() >= (0.8 if spelling in _VITAL else 0.87)


def _label(heading: str, section: str, topology: Collection[str]) -> Column | None:
    if keyed := _KEYED.fullmatch(heading):
        if known := _MAPS[section].get(re.sub("[ _-]", "", keyed[1].lower())):
            return Column((known[0], keyed[2]), known[1])
        return None
    keys = {key.casefold(): key for key in (*_PLACES, *topology)}
    if key := keys.get(heading.casefold()) or ("kubernetes.io/" in heading and heading):
        return Column(("labels" if section == "nodes" else "node_selector", key), str)
    if section == "jobs" and heading.casefold() in _JOB_LABELS:
        return Column(("labels", heading.casefold()), str)
    return None


def _runtime_on_type(field: str, rest: str, types: Collection[str]) -> Column | None:
    """`runtime:A100`, or `Runtime on A100 (h)`. Without the colon, a word must be or look like a GPU type."""
    if (match := _TYPE_AND_UNIT.fullmatch(rest[:200])) is None:
        return None
    marked, kind, unit = match[1], match[2].strip(), match[3] or ""
    if not unit and kind.casefold() not in types and (last := re.fullmatch(r"(.+)[ _]([A-Za-z]+)", kind)):
        with suppress(ValueError):
            seconds_in(last[2])
            kind, unit = last.groups()
    with suppress(ValueError):
        if marked or kind.casefold() in types or re.fullmatch(r"(?![Pp]\d\d$)[A-Za-z]+\d[\w-]*", kind):
            return Column((field, kind), seconds_in(unit), assumes_seconds=not unit)
    return None
