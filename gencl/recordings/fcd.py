"""SUMO's floating car data: the meaning of its columns in any format, and the reader for XML."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import polars as pl

from gencl.recordings.sources import open_decompressed, read_first_bytes

TIME_COLUMN = "timestep_time"
# The setting `columns` for each attribute. In CSV and Parquet, the names begin with "vehicle_".
ATTRIBUTE_QUANTITIES = {
    TIME_COLUMN: "time_s",
    "x": "x_m",
    "y": "y_m",
    "speed": "speed_mps",
    "leaderGap": "lead_gap_m",
    "leaderSpeed": "lead_speed_mps",
}
GEOGRAPHIC_PATTERN = re.compile(rb'(?i)geo value="(true|yes|on|1|x|t)"')


def get_fcd_columns(names: Sequence[str], has_site: bool) -> dict[str, str]:
    """Return the default of the setting `columns`, which is empty for any other table."""
    if TIME_COLUMN not in names:
        return {}
    quantities = ATTRIBUTE_QUANTITIES | {"id": "vehicle" if has_site else "drive"}
    attributes = {name: name.removeprefix("vehicle_") for name in names}
    return {name: quantities[key] for name, key in attributes.items() if key in quantities}


def read_fcd(path: Path) -> pl.DataFrame:
    """Return a row for each vehicle and time step, with a column for each attribute."""
    attributes: list[str] = []
    rows = []
    with open_decompressed(path) as file:
        for _, element in ElementTree.iterparse(file):
            if element.tag == "timestep":
                for vehicle in element.iter("vehicle"):
                    attributes = attributes or list(vehicle.attrib)
                    rows.append((element.get("time"), *map(vehicle.get, attributes)))
                element.clear()
    table = pl.DataFrame(rows, dict.fromkeys((TIME_COLUMN, *attributes), pl.String), orient="row")
    if GEOGRAPHIC_PATTERN.search(read_first_bytes(path)):
        return table.rename({"x": "longitude", "y": "latitude"}, strict=False)
    return table
