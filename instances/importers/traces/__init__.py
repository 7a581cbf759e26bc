"""Records of past jobs, as instances to replay."""

from instances.importers.traces.building import trace_instance
from instances.importers.traces.machines import read_cluster
from instances.importers.traces.reading import FORMATS, is_trace, read_trace
from instances.importers.traces.trace import Trace

__all__ = ["FORMATS", "Trace", "is_trace", "read_cluster", "read_trace", "trace_instance"]
