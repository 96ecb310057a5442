import numpy as np
import pytest

from gencl.evolution.genetic_algorithm import minimize_cost


def compute_rosenbrock(genes):
    return (1 - genes[:, 0]) ** 2 + 100 * (genes[:, 1] - genes[:, 0] ** 2) ** 2


def test_genetic_algorithm_finds_minimum_of_rosenbrock_function():
    best_genes, _ = minimize_cost(
        compute_rosenbrock,
        lower_bounds=np.full(2, -3.0),
        upper_bounds=np.full(2, 3.0),
        population_size=60,
        generation_count=100,
        seed=0,
    )
    assert best_genes == pytest.approx([1, 1], abs=0.05)
