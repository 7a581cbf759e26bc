"""A report as a list of blocks, which can be printed on a terminal or written as one HTML file that fetches nothing.

Every string in a block is plain text. Only `Chart` holds markup, Plotly's: see `charts.label`.
"""

from optimizer.report.document.blocks import Block, Chart, Heading, Lead, Note, Table
from optimizer.report.document.rendering import for_terminal, page

__all__ = ["Block", "Chart", "Heading", "Lead", "Note", "Table", "for_terminal", "page"]
