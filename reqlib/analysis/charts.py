"""The figures that are not forest plots. Each gives None when it has nothing to draw."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd
import seaborn as sns
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from reqlib.analysis.figures import COLOURS, labels, subplots


def stacked(table: pd.DataFrame, rows: Sequence[str], parts: Sequence[str], xlabel: str) -> Figure | None:
    """A bar for each row, split into the shares in `parts`."""
    if table.empty:
        return None
    figure, ax = subplots(size=(6.5, 1.1 + 0.2 * len(table)))
    starts = table[list(parts)].cumsum(axis=1) - table[list(parts)]
    colours = [*sns.color_palette("Blues_r", len(parts) - 1), COLOURS[1]]
    for part, colour in zip(parts, colours, strict=True):
        ax.barh(range(len(table)), table[part], left=starts[part], color=colour, label=part)
    ax.set_yticks(range(len(table)), labels(table, rows))
    ax.set(xlabel=xlabel, ylabel=", ".join(rows), xlim=(0, 1), ylim=(len(table) - 0.5, -0.5))
    ax.grid(visible=False)
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(parts))
    return figure


def tiles(
    table: pd.DataFrame, row: str, column: str, colour: str, text: str, kinds: Sequence[str]
) -> Figure | None:
    """A tile for each row and column, coloured by one of `kinds` and labelled with it and with `text`."""
    if table.empty:
        return None
    cells = table.drop_duplicates([row, column]).set_index([row, column])
    order = {"index": table[row].unique(), "columns": table[column].unique()}
    codes = cells[colour].map(list(kinds).index).unstack().reindex(**order)
    words = (
        (cells[colour].str.replace("_", " ") + " (" + cells[text].astype(str) + ")")
        .unstack()
        .reindex(**order)
    )
    palette = [COLOURS[index] for index in (0, 2, 1, 3)][: len(kinds)]
    figure, ax = subplots(size=(6.5, 1 + 0.25 * len(codes)))
    style = {"vmin": -0.5, "vmax": len(kinds) - 0.5, "cbar": False, "linewidths": 1}
    sns.heatmap(codes, annot=words, fmt="", cmap=ListedColormap(palette), ax=ax, **style)
    shown = [Patch(color=c, label=k.replace("_", " ")) for k, c in zip(kinds, palette, strict=True)]
    ax.legend(handles=shown, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(kinds))
    return figure
