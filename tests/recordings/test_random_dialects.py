"""A table that is written in a random text dialect is read back correctly or rejected."""

import csv
import io
import re
from random import Random

import numpy as np
import pytest
from builders import build_approach, read_files

from gencl.errors import InputError

RATE_HZ = 5
DRIVE = build_approach(seconds=12, hz=RATE_HZ)
# Alternative headers of each numeric column, with the factor that converts to their unit.
HEADER_VARIANTS = {
    "time_s": [("time_s", 1), ("Time (ms)", 1000), ("t [s]", 1)],
    "speed_kmh": [("speed_kmh", 1), ("Velocity (m/s)", 1 / 3.6), ("v_mph", 1 / 1.609344)],
    "light_distance_m": [("light_distance_m", 1), ("Light distance [ft]", 1 / 0.3048)],
}
CORRUPTIONS = ("missing cell", "extra cell", "summary row", "truncation")


def generate_rows(random, decimal_mark):
    """Return the header and the rows of DRIVE as text, with random units and column order."""
    columns = {"light": DRIVE["light"].to_list()}
    for name, variants in HEADER_VARIANTS.items():
        header, factor = random.choice(variants)
        columns[header] = [
            f"{value * factor:.3f}".replace(".", decimal_mark) for value in DRIVE[name]
        ]
    if random.random() < 0.5:
        notes = ["", "", "wet", "a, b; c", '5" screen', "two\nlines"]
        columns["note"] = random.choices(notes, k=len(DRIVE))
    headers = random.sample(list(columns), len(columns))
    data_rows = zip(*(columns[header] for header in headers), strict=True)
    return [headers, *map(list, data_rows)]


def serialize_rows(random, rows, separator):
    """Return `rows` as bytes, with a random line ending, quoting, title and encoding."""
    line_ending = random.choice(["\n", "\r\n"])
    quoting = random.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    trailing_cells = [""] if random.random() < 0.2 and separator != " " else []
    buffer = io.StringIO()
    buffer.write(random.choice(["", "", f"Run of Tuesday{line_ending}{line_ending}"]))
    writer = csv.writer(buffer, delimiter=separator, quoting=quoting, lineterminator=line_ending)
    writer.writerows(row + trailing_cells for row in rows)
    text = buffer.getvalue().removesuffix(random.choice(["", line_ending]))
    text += random.choice(["", "", line_ending * 2])
    return text.encode(random.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def assert_rows_match_drive(table):
    expected = DRIVE[np.rint(table["time_s"].to_numpy() * RATE_HZ).astype(int)]
    names = list(HEADER_VARIANTS)
    assert table.select(names).to_numpy() == pytest.approx(
        expected.select(names).to_numpy(), abs=0.01
    )
    assert table["light"].to_list() == expected["light"].to_list()


@pytest.mark.parametrize("seed", range(120))
def test_valid_table_round_trips(tmp_path, seed):
    random = Random(seed)
    decimal_mark = random.choice(".,")
    rows = generate_rows(random, decimal_mark)
    path = tmp_path / "a.txt"
    path.write_bytes(serialize_rows(random, rows, separator=random.choice(",;\t|#:~§")))
    try:
        table = read_files(path).table
    except InputError as error:
        assert "decimal_mark" in str(error)
        table = read_files(path, decimal_mark=decimal_mark).table
    assert len(table) == len(DRIVE)
    assert_rows_match_drive(table)


@pytest.mark.parametrize("seed", range(120))
def test_corrupt_table_is_rejected_by_line_or_every_row_is_correct_or_counted(tmp_path, seed):
    random = Random(seed)
    rows = generate_rows(random, ".")
    separator = random.choice(",;\t ")
    row = rows[random.randrange(1, len(rows) - 1)]
    corruption = CORRUPTIONS[seed % len(CORRUPTIONS)]
    if corruption == "missing cell":
        row.pop(random.randrange(len(row)))
    elif corruption == "extra cell":
        row.insert(random.randrange(len(row) - 1), "7")
    elif corruption == "summary row":
        rows.append(["Total", *rows[-1][1:]])
    content = serialize_rows(random, rows, separator)
    is_utf16 = b"\0" in content
    if corruption == "truncation" and not is_utf16:
        content = content.rstrip()[: -random.randint(1, 12)]
    path = tmp_path / "a.txt"
    path.write_bytes(content)
    try:
        recordings = read_files(path)
    except InputError as error:
        assert re.search(r", line \d+: ", str(error))
    else:
        assert len(recordings.table) + sum(recordings.dropped.values()) >= len(DRIVE)
        assert_rows_match_drive(recordings.table)
