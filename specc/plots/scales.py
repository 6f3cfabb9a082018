"""Which axis of a panel holds the values, and its log scale."""

from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import XAxis
from matplotlib.ticker import Locator, LogLocator, MaxNLocator, NullLocator

from specc.arrays import Array
from specc.errors import SpeccError

_VALUE_AXES: WeakKeyDictionary[Axes, str] = WeakKeyDictionary()


def hold_values(panel: Axes, axes: str) -> None:
    """Says where `--log` applies: "x", "y", "xy", or "" for neither. Unless a panel is told, it is "y"."""
    _VALUE_AXES[panel] = axes


def value_axes(panel: Axes) -> str:
    return _VALUE_AXES.get(panel, "y")


def require_positive(values: Array, name: str, advice: str = "Leave --log out.") -> None:
    if np.any(values <= 0):
        raise SpeccError(f"--log needs values above 0, but {name} goes down to {np.nanmin(values):.3g}. {advice}")


def use_log_scale(panel: Axes, axis: str) -> None:
    """Its limits stay, if they were set by hand and are positive.

    Call it after `hlines` and `vlines`: on a log scale, Matplotlib takes their logarithms for the data's range.
    """
    line = getattr(panel, f"{axis}axis")
    if line.get_scale() == "log":
        return
    limits, is_automatic = line.get_view_interval().copy(), getattr(panel, f"get_autoscale{axis}_on")()
    if is_automatic or limits.min() <= 0:
        getattr(panel, f"set_{axis}lim")(1, 10)
        panel.set(**{f"{axis}scale": "log"})
        panel.autoscale(axis=axis)  # type: ignore[arg-type]
    else:
        panel.set(**{f"{axis}scale": "log", f"{axis}lim": limits})
    line.set_major_locator(_RoundTicks())
    line.set_major_formatter("{x:g}")
    line.set_minor_locator(NullLocator())


class _RoundTicks(Locator):
    """Plain numbers at any width. Matplotlib's own may give none between two powers of ten."""

    def __call__(self) -> list[float]:
        assert self.axis is not None
        low, high = sorted(self.axis.get_view_interval())
        share = 0.7 if isinstance(self.axis, XAxis) and not 0.01 < low < high < 1e4 else 1  # long numbers, side by side
        room = int(np.clip(share * self.axis.get_tick_space(), 3, 7))

        def inside(locator: Locator) -> list[float]:
            return [float(x) for x in locator.tick_values(low, high) if low <= x <= high]

        if high < 8 * low:
            return inside(MaxNLocator(room - 1, steps=[1, 2, 5, 10]))
        for steps in ((1, 2, 5), (1, 3)) if high < 1e4 * low else ():
            if len(ticks := inside(LogLocator(subs=steps, numticks=99))) <= room:
                return ticks
        return inside(LogLocator(numticks=room))

    def nonsingular(self, low: float, high: float) -> tuple[float, float]:
        locator = LogLocator()
        locator.set_axis(self.axis)
        return locator.nonsingular(low, high)
