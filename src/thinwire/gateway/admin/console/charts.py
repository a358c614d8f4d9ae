"""Lays out a chart of stacked bars, in hundredths of its width and height. parts.html draws it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple


class Layer(NamedTuple):
    name: str
    values: Mapping[str, float]
    """By column. One that is missing is zero."""
    colour: str = "c0"
    link: str = ""


class Stack(NamedTuple):
    column: str
    left: float
    total: float
    pieces: list[tuple[Layer, float, float]]
    """Each with its top and its height."""


class Chart(NamedTuple):
    title: str
    columns: Sequence[str]
    layers: Sequence[Layer]
    label: Callable[[str], str]
    link: Callable[[str], str] | None = None
    is_money: bool = True

    @property
    def width(self) -> float:
        return 100 / len(self.columns)

    @property
    def top(self) -> float:
        """A round number that no bar passes, and whose half is round too."""
        peak = max(sum(each.values.get(c, 0) for each in self.layers) for c in self.columns)
        if peak <= 0:
            return 0
        peak = max(peak, 0.0002 if self.is_money else 2)
        step: float = 10 ** math.floor(math.log10(peak))
        return next(step * n for n in (1, 2, 4, 6, 8, 10) if step * n >= peak)

    def stacks(self) -> Iterator[Stack]:
        top = self.top
        for index, column in enumerate(self.columns):
            total, pieces = 0.0, []
            for layer in self.layers:
                if (value := layer.values.get(column, 0)) > 0:
                    total += value
                    pieces.append((layer, 100 - 100 * total / top, 100 * value / top))
            if pieces:
                yield Stack(column, index * self.width, total, pieces)
