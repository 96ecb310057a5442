"""The differences in traits between two conditions: within each person, and over the people."""

from collections.abc import Sequence

import numpy as np

from gencl.analysis.estimates import Estimate, TraitEstimate
from gencl.driving.inputs import EVERYONE


def compare_estimates(
    estimates: Sequence[TraitEstimate], baseline: str, other: str
) -> list[TraitEstimate]:
    """Return each trait in `other` minus that in `baseline`, for each driver who has both.

    With several drivers, rows for EVERYONE follow. Their intervals come from the spread between
    people: paired if at least two have both conditions, and else between the two groups.
    """
    label, rows, overall_rows = f"{other} minus {baseline}", [], []
    speeds_kmh = {estimate.trait: estimate.at_speed_kmh for estimate in estimates}
    for trait, speed_kmh in speeds_kmh.items():
        before, after = (
            {e.driver: e.result for e in estimates if (e.trait, e.condition) == (trait, condition)}
            for condition in (baseline, other)
        )
        differences = {
            driver: _subtract_results(after[driver], result)
            for driver, result in before.items()
            if driver in after
        }
        rows += [TraitEstimate(d, label, trait, r, speed_kmh) for d, r in differences.items()]
        if len(differences) > 1:
            overall = _average_results(list(differences.values()))
        else:
            overall = _subtract_results(
                *(_average_results(list(group.values())) for group in (after, before))
            )
        if len({*before, *after}) > 1:
            overall_rows.append(TraitEstimate(EVERYONE, label, trait, overall, speed_kmh))
    return sorted(rows, key=lambda row: row.driver) + overall_rows


def compare_with_first_condition(estimates: Sequence[TraitEstimate]) -> list[TraitEstimate]:
    baseline, *others = list_conditions(estimates) or [""]
    return [row for other in others for row in compare_estimates(estimates, baseline, other)]


def list_conditions(estimates: Sequence[TraitEstimate]) -> list[str]:
    return list(dict.fromkeys(filter(None, (estimate.condition for estimate in estimates))))


def _subtract_results(after: Estimate | str, before: Estimate | str) -> Estimate | str:
    if isinstance(after, str):
        return after
    return before if isinstance(before, str) else after.subtract(before)


def _average_results(results: Sequence[Estimate | str]) -> Estimate | str:
    """Return the mean over people, which is no more certain than their own estimates allow."""
    estimates = [result for result in results if isinstance(result, Estimate)]
    if len(estimates) < 2:
        reasons = [result for result in results if isinstance(result, str)]
        return reasons[0] if reasons else "fewer than two people in a condition"
    values = [estimate.value for estimate in estimates]
    variance = max(np.var(values, ddof=1), np.mean([estimate.variance for estimate in estimates]))
    return Estimate(float(np.mean(values)), float(variance) / len(values), len(values) - 1)
