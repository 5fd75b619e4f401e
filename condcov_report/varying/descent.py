"""The compiled loop: group coordinate descent on a quadratic with a SCAD penalty."""

import numpy as np

from ..compiled import compiled

SCAD_CONSTANT = 3.7  # Fan and Li's (2001).


@compiled(fastmath={"contract", "reassoc"}, error_model="numpy")
def descend(
    hessian: np.ndarray,
    bounds: np.ndarray,
    edges: np.ndarray,
    penalties: np.ndarray,
    tolerance: float,
    max_sweeps: int,
    theta: np.ndarray,
    descent: np.ndarray,
    target: np.ndarray,
) -> int:
    """Minimise the mean over anchors of ½ θᵀHθ − bᵀθ, plus SCAD of each group's root mean square.

    Arrays have the anchors last. Group g is the rows `edges[g]` to `edges[g + 1]` of `theta`, and
    the diagonal `bounds` is at least its block of H. `descent` is b − Hθ, and is kept so; `target`
    is scratch. Each step replaces SCAD by its tangent and minimises exactly, so zeros are exact.
    Returns the number of sweeps.
    """
    columns, anchors = theta.shape
    for sweep in range(max_sweeps):
        worst = 0.0
        for g in range(len(penalties)):
            lo, hi, penalty = edges[g], edges[g + 1], penalties[g]
            size = pull = along = slope = 0.0
            for j in range(lo, hi):
                for t in range(anchors):
                    target[j, t] = bounds[j, t] * theta[j, t] + descent[j, t]
                    size += theta[j, t] * theta[j, t]
                    pull += target[j, t] * target[j, t]
                    along += theta[j, t] * descent[j, t]
                    slope += descent[j, t] * descent[j, t]
            size, pull = (size / anchors) ** 0.5, (pull / anchors) ** 0.5
            weight = penalty
            if size > penalty:
                weight = (SCAD_CONSTANT * penalty - size) / (SCAD_CONSTANT - 1)
                weight = weight if weight > 0 else 0.0
            if size > 0:
                violation = (slope - 2 * weight * along / size) / anchors + weight * weight
            elif pull > weight:
                violation = (pull - weight) * (pull - weight)
            else:
                continue
            worst = violation if violation > worst else worst

            # The new size r solves mean(target² / (bounds·r + weight)²) = 1: Newton's method.
            while weight > 0 and pull > weight:
                value = derivative = 0.0
                for j in range(lo, hi):
                    for t in range(anchors):
                        inverse = 1.0 / (bounds[j, t] * size + weight)
                        square = target[j, t] * target[j, t] * inverse * inverse
                        value += square
                        derivative += square * inverse * bounds[j, t]
                step = value * ((value / anchors) ** 0.5 - 1) / derivative
                size = size + step if size + step > 0 else 0.0
                if not step * step > 1e-6 * size * size + 1e-40:
                    break
            size = 0.0 if pull <= weight else size if weight > 0 else 1.0
            for j in range(lo, hi):
                for t in range(anchors):
                    new = target[j, t] * size / (bounds[j, t] * size + weight + 1e-300)
                    target[j, t] = new - theta[j, t]
                    theta[j, t] = new
                for k in range(columns):
                    for t in range(anchors):
                        descent[k, t] -= hessian[j, k, t] * target[j, t]
        if worst <= tolerance * tolerance:
            return sweep + 1
    return max_sweeps
