"""The intermediate result that every format's reader returns."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl


@dataclass
class TableFragment:
    """The rows of the recording table that come from one sheet, one platoon vehicle or one site.

    Attributes:
        source: The label of the sheet, for messages.
        table: LINE_COLUMN and those columns of the recording table that the source has. Without
            a speed, it has the positions x and y instead.
        column_descriptions: The source header and unit of each quantity.
        notes: Messages for the user.
        is_named_after_file: Whether the names of its drives are derived from file names.
        dropped: The number of dropped rows, by cause.
        source_headers: The source header of each column of the recording table.
    """

    source: str
    table: pl.DataFrame
    column_descriptions: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    is_named_after_file: bool = False
    dropped: Counter[str] = field(default_factory=Counter)
    source_headers: dict[str, str] = field(default_factory=dict)
