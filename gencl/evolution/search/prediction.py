"""The Gauss-Newton prediction of the loss after a mutation, once the parameters are refitted.

A mutation changes the residuals by a column, either as it is or times a new coefficient.
In the embedding of `sensitivity`, that is a least-squares problem in a few dimensions.

Arrays have the axes (groups, mutations, dimensions, columns), or those of them that apply.
"""

from collections.abc import Sequence

import numpy as np

from gencl.evolution.optimization.parameters import Parameter
from gencl.evolution.search.sensitivity import GroupSensitivity

MIN_ERROR_RATIO = 0.05  # The linear model is not trusted to reduce the squared error further.
RELATIVE_RIDGE = 1e-6  # Above the rounding errors of a column within the span of the Jacobian.


class LossPredictor:
    """Predicts changes of the loss in nats, for a rule with `parameters`."""

    def __init__(
        self,
        groups: Sequence[GroupSensitivity],
        parameters: Sequence[Parameter],
        sample_sizes: Sequence[float],
    ) -> None:
        self._precisions = np.array([parameter.prior_std**-2 for parameter in parameters])
        self._sample_sizes = np.array(sample_sizes)[:, None, None]
        self._jacobians = np.array([group.jacobian for group in groups])[:, None]
        self._residuals = np.array([group.residuals for group in groups])[:, None, :, None]
        self.full_refit = self.build_refit(np.ones((1, len(parameters)), bool))
        self._initial_errors = _compute_squared_errors(self.full_refit, self._residuals)

    def build_refit(self, is_refitted: np.ndarray) -> np.ndarray:
        """Return the quadratic forms that give the squared error of residuals after a refit.

        `is_refitted`, of shape (mutations, parameters), selects the parameters that may change.
        """
        jacobians = self._jacobians * is_refitted[:, :, None]
        transposed = jacobians.swapaxes(-1, -2)
        hessians = jacobians @ transposed
        ridges = RELATIVE_RIDGE * hessians + self._precisions + 1e-12
        steps = np.linalg.solve(hessians + np.eye(len(self._precisions)) * ridges, jacobians)
        return np.eye(jacobians.shape[-1]) - transposed @ steps

    def predict_changes(self, refit: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """Return each group's change in loss if each column of `changes` is added as it is."""
        return self._convert_to_nats(_compute_squared_errors(refit, self._residuals + changes))

    def fit_columns(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the total change in loss with each of `columns`, and each group's coefficient."""
        projected = self.full_refit @ columns
        gradients = (projected * self._residuals).sum(axis=-2)
        curvatures = ((projected + 10 * RELATIVE_RIDGE * columns) * columns).sum(axis=-2)
        coefficients = -gradients / (curvatures + 1e-12)
        errors = self._initial_errors + coefficients * gradients
        return self._convert_to_nats(errors).sum(axis=0), coefficients

    def _convert_to_nats(self, squared_errors: np.ndarray) -> np.ndarray:
        ratios = 1 + (squared_errors - self._initial_errors) / self._sample_sizes
        return self._sample_sizes / 2 * np.log(np.maximum(ratios, MIN_ERROR_RATIO))


def _compute_squared_errors(refit: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    return (refit @ residuals * residuals).sum(axis=-2)
