"""A figure is a list of panels, so that a page can arrange them to suit its width."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Widths in inches: three, two or one across a printed page. Each keeps its text legible on a phone.
SMALL, MEDIUM, LARGE = 2.1, 3.2, 4.4


@dataclass(frozen=True, eq=False)
class Panel:
    """One set of axes. `draw` fills them; the size, in inches, includes the labels.

    `label` tells a reader who cannot see the figure which panel this is.
    """

    draw: Callable[[Axes], object]
    width: float = MEDIUM
    height: float = 2.4
    label: str = ""
