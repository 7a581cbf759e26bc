"""The mixed-integer linear model of a `Problem`, stated once for every back end and file format."""

from formulations.linear.algebra import Linear
from formulations.linear.builder import Program
from formulations.linear.files import FORMATS, TooLargeError, export
from formulations.linear.model import Model
from formulations.linear.scope import Scope, around, size

__all__ = ["FORMATS", "Linear", "Model", "Program", "Scope", "TooLargeError", "around", "export", "size"]
