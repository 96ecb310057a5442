"""Formatting traffic engineer's cards as a table, for the HTML report and the terminal."""

from collections.abc import Mapping
from typing import Any

COLUMN_TITLES = {"agents": "Agents", "recordings": "Training recordings", "idm": "Calibrated IDM"}
# Each measure's label, with a placeholder for its speed, distance or density, and its decimals.
ROW_FORMATS = {
    "free_speed_kmh": ("Free speed under a limit of {} (km/h)", 1),
    "saturation_flow_veh_h": ("Saturation flow (veh/h)", 0),
    "start_up_lost_s": ("Start-up lost time (s)", 1),
    "jam_gap_m": ("Jam gap (m)", 1),
    "time_gap_s": ("Time gap at {} km/h (s)", 2),
    "stopping_percent": ("Stopping at yellow from {} m (%)", 0),
    "flow_veh_h": ("Flow at {} veh/km (veh/h)", 0),
    "capacity_veh_h": ("Capacity (veh/h)", 0),
    "critical_density_veh_km": ("Density at capacity (veh/km)", 0),
    "disturbance": ("A dip in speed after ten cars (times the first)", 2),
}
EXTRAPOLATION_MARK = "*"
EXTRAPOLATION_LEGEND = f"{EXTRAPOLATION_MARK} Extrapolated beyond the recorded speeds"


def build_card_table(cards: Mapping[str, Mapping[str, Any]]) -> list[list[str]]:
    """Return a header row, then a row for each value that at least one of `cards` has."""
    cards_by_title = {
        title: cards[name] for name, title in COLUMN_TITLES.items() if cards.get(name)
    }
    table = [["", *cards_by_title]]
    for measure, (label, _) in ROW_FORMATS.items():
        columns = [_format_cells(card, measure) for card in cards_by_title.values()]
        for key in sorted({key for column in columns for key in column}, key=float):
            table.append([label.format(key), *(column.get(key, "") for column in columns)])
    if any(cell.endswith(EXTRAPOLATION_MARK) for row in table for cell in row):
        table.append([EXTRAPOLATION_LEGEND, *[""] * len(cards_by_title)])
    return table


def _format_cells(card: Mapping[str, Any], measure: str) -> dict[str, str]:
    """Return the formatted values of `measure` by their numeric key."""
    _, decimals = ROW_FORMATS[measure]
    extrapolated = _get_measure_values(card.get("unrecorded_speed_kmh", {}), measure)
    return {
        key: f"{value:,.{decimals}f}{EXTRAPOLATION_MARK if key in extrapolated else ''}"
        for key, value in _get_measure_values(card, measure).items()
    }


def _get_measure_values(card: Mapping[str, Any], measure: str) -> Mapping[str, float]:
    """Return the values of `measure` by their numeric key. A scalar gets the dummy key "0"."""
    values = card.get(measure, {})
    return values if isinstance(values, Mapping) else {"0": values}
