import numpy as np
import pytest

from gencl.evolution.selection import compute_selection_cdf
from gencl.evolution.settings import EvolutionSettings


@pytest.mark.parametrize(
    ("selection", "expected_probabilities"),
    [
        ("tournament", [5 / 9, 3 / 9, 1 / 9]),
        ("ranked", [3 / 6, 2 / 6, 1 / 6]),
        ("proportionate", [4 / 7, 3 / 7, 0]),
        ("uniform", [0.5 / 4, 2 / 4, 1.5 / 4]),
    ],
)
def test_selection_probabilities_match_section_3_3_5_1(selection, expected_probabilities):
    settings = EvolutionSettings(selection=selection, tournament_size=2)
    selection_cdf = compute_selection_cdf(np.float32([1, 2, 5]), settings)
    assert np.diff(selection_cdf, prepend=0) == pytest.approx(expected_probabilities)
    assert compute_selection_cdf(np.float32([2, 2, 2]), settings)[-1] == 1
