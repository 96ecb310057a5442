"""Detection of a file's format, and the readers for workbooks and GPX."""

import csv
import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import fastexcel
import polars as pl

from gencl.errors import InputError
from gencl.recordings.fcd import read_fcd
from gencl.recordings.settings import ReadingSettings
from gencl.recordings.sheets import PREVIEW_ROW_COUNT, Sheet, build_frame_sheet, build_read_error
from gencl.recordings.sources import (
    FCD_ROOT_TAG,
    MAX_BYTES,
    build_size_error,
    is_compressed,
    is_workbook,
    measure_content_size,
    open_decompressed,
    read_first_bytes,
    strip_compression_suffix,
)
from gencl.recordings.text import open_text_sheet

MAX_WORKSHEET_CELLS = 50_000_000  # Counted over the bounding box of the non-empty cells.
# Each regex matches the first bytes of a file.
UNSUPPORTED_SIGNATURES = {
    "an NMEA log": rb"(?s).{0,500}?\$G[A-Z]{4},",
    "a MATLAB file": rb"MATLAB \d",
    "an HDF5 file": rb"\x89HDF",
    "an ASAM MDF file": rb"(MDF|UnFinMF) ",
    "a ROS bag": rb"#ROSBAG|\x89MCAP",
    "an SQLite database": rb"SQLite format",
    "an SPSS file": rb"\$FL[23]",
    "a Stata file": rb"<stata_dta>",
    "an Arrow file": rb"ARROW1",
    "a NumPy file": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a Garmin FIT file": rb"(?s).{8}\.FIT",
    "a PDF": rb"%PDF",
    "an OpenDocument file": rb"(?s)PK.{28}mimetype",
    "JSON": rb"\s*(\[\s*)?\{\s*\"",
    "a KML or TCX file": rb"(?s)\s*<.*<(kml|TrainingCenterDatabase)",
    "XML or HTML": rb"\s*<[?!a-zA-Z][^,;\t]*\n",
}
ARCHIVE_SIGNATURE = rb"PK\x03\x04|\x1f\x8b|BZh\d|\xfd7zXZ|7z\xbc|\x28\xb5\x2f\xfd"
PARSER_ERRORS = (
    pl.exceptions.PolarsError,
    fastexcel.FastExcelError,
    zipfile.BadZipFile,
    ElementTree.ParseError,
    csv.Error,
    UnicodeError,
)


def open_sheets(path: Path, settings: ReadingSettings) -> list[Sheet]:
    """Return the sheets of the file at `path`. A workbook or GPX file can have several."""
    first_bytes = read_first_bytes(path).removeprefix(b"\xef\xbb\xbf")
    byte_count = measure_content_size(path)
    is_xml = first_bytes.lstrip().startswith(b"<")
    try:
        if strip_compression_suffix(path).suffix.lower() == ".parquet":
            source = read_first_bytes(path, -1) if is_compressed(path) else path
            return [build_frame_sheet(str(path), pl.scan_parquet(source, glob=False))]
        if is_workbook(path):
            return _open_workbook(path)
        if is_xml and FCD_ROOT_TAG in first_bytes:
            return [build_frame_sheet(str(path), read_fcd(path).lazy())]
        if is_xml and b"<gpx" in first_bytes:
            return _open_gpx(path)
        for name, signature in UNSUPPORTED_SIGNATURES.items():
            if re.match(signature, first_bytes):
                raise InputError(
                    f"{path}: this is {name}, which gencl does not read. Save it as CSV."
                )
        if re.match(ARCHIVE_SIGNATURE, first_bytes):
            raise InputError(
                f"{path}: this is an archive, or a compressed file or workbook with the wrong "
                "suffix. Extract it, or correct its suffix."
            )
        return [open_text_sheet(path, byte_count, settings)]
    except PARSER_ERRORS as error:
        raise build_read_error(path, error) from None


def _open_workbook(path: Path) -> list[Sheet]:
    content = read_first_bytes(path, -1)
    percent_columns = {}
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_workbook_size(path, archive)
            styles = (archive.read(name) for name in archive.namelist() if "styles" in name)
            # Loading the formats is slow. The built-in formats 9 and 10 are percentages.
            if any(re.search(rb'%|numFmtId="(9|10)"', xml) for xml in styles):
                percent_columns = _find_percent_columns(content)
    workbook = fastexcel.read_excel(content)
    sheets = []
    for name in workbook.sheet_names:
        # skip_rows=0 keeps leading empty rows, so that line numbers are Excel's row numbers.
        worksheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        frame = worksheet.to_polars().lazy()
        for column in worksheet.selected_columns:
            if column.absolute_index in percent_columns.get(name, ()):
                percent = (pl.col(column.name).cast(pl.Float64, strict=False) * 100).round(9)
                frame = frame.with_columns(pl.coalesce(percent.cast(pl.String), column.name))
        sheet = build_frame_sheet(f'{path}, sheet "{name}"', frame, name, has_column_names=False)
        sheets.append(replace(sheet, is_hidden=worksheet.visible != "visible"))
    return sheets


def _find_percent_columns(content: bytes) -> dict[str, set[int]]:
    """Return the indices of the columns that show fractions as percentages, by sheet name."""
    import openpyxl  # slow to import

    percent_columns = {}
    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True):
        # Only the last number of a column counts, since a title row may have other formats.
        formats = {
            cell.column - 1: re.sub(r'".*?"|\\.', "", cell.number_format)  # Without literals.
            for row in sheet.iter_rows(max_row=PREVIEW_ROW_COUNT)
            for cell in row
            if isinstance(cell.value, int | float)
        }
        percent_columns[sheet.title] = {index for index, text in formats.items() if "%" in text}
    return percent_columns


def _check_workbook_size(path: Path, archive: zipfile.ZipFile) -> None:
    """Reject a workbook that would exhaust memory: even a sparse worksheet is loaded densely."""
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES // 4:
        raise build_size_error(path, "1 GB in a workbook, uncompressed")
    for name in archive.namelist():
        if "worksheets/" in name:
            _check_worksheet_extent(path, archive.read(name))


def _check_worksheet_extent(path: Path, xml: bytes) -> None:
    column_labels = set(re.findall(rb' r="([A-Z]{2,3})\d', xml))
    last_column = max(column_labels, key=lambda label: (len(label), label), default=b"Z")
    last_row = re.match(rb' r="[A-Z]*(\d+)', xml[xml.rfind(b' r="') :])
    column_count = sum(
        (letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(last_column))
    )
    if last_row and column_count * int(last_row[1]) > MAX_WORKSHEET_CELLS:
        raise InputError(
            f"{path}: a sheet extends to cell {(last_column + last_row[1]).decode()}, and the "
            f"limit is {MAX_WORKSHEET_CELLS:,} cells. Delete the cells outside the table, or save "
            "it as CSV."
        )


def _open_gpx(path: Path) -> list[Sheet]:
    """Return a sheet for each track segment or, in a file without tracks, for each route."""
    with open_decompressed(path) as file:
        root = ElementTree.parse(file)
    segments = root.findall("{*}trk/{*}trkseg") or root.findall("{*}rte")
    schema = dict.fromkeys(("time", "latitude", "longitude", "speed_mps"), pl.String)
    speed_mps = pl.col("speed_mps").str.strip_chars().cast(pl.Float64, strict=False)
    sheets = []
    for number, segment in enumerate(segments, 1):
        rows = [
            (
                point.findtext("{*}time"),
                *map(point.get, ("lat", "lon")),
                point.findtext(".//{*}speed"),
            )
            for point in segment.iterfind("*[@lat]")
        ]
        table = pl.DataFrame(rows, schema, orient="row")
        # Receivers write -1 or a constant 0 where they have no speed.
        table = table.with_columns(pl.when(speed_mps >= 0).then(speed_mps))
        if 2 * table["speed_mps"].count() <= len(table) or not table["speed_mps"].sum():
            table = table.drop("speed_mps")
        label = f"{path}, segment {number}" if len(segments) > 1 else str(path)
        is_recording = table["time"].count() > 1
        sheets.append(
            build_frame_sheet(label, table.lazy() if is_recording else pl.LazyFrame(), str(number))
        )
    if not any(sheet.preview_rows[0] for sheet in sheets):
        raise InputError(f"{path}: this GPX file has no track or route with times.")
    return sheets
