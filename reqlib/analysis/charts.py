"""The figures that are not forest plots. Each gives None when it has nothing to draw."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd
import seaborn as sns
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from reqlib.analysis.figures import COLOURS, MARKERS, labels, subplots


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


def fronts(table: pd.DataFrame, costs: Sequence[str], value: str = "balanced") -> Figure | None:
    """A panel for each cost. A line joins the arms that `on_<cost>_front` marks."""
    if table.empty:
        return None
    figure, axes = subplots(1, len(costs), size=(6.5, 4.2), sharey=True, squeeze=False)
    for ax, cost in zip(axes[0], costs, strict=True):
        front = table[table[f"on_{cost}_front"]].sort_values(cost)
        ax.plot(front[cost], front[value], color="0.6", linewidth=1)
        for index, row in enumerate(table.to_dict("records")):
            style = {
                "marker": MARKERS[(index + index // 8) % 8],
                "color": COLOURS[index % 8],
                "linestyle": "",
            }
            ax.plot(row[cost], row[value], label=row["arm"], alpha=0.85, markersize=7, **style)
        ax.set(xlabel=f"mean {cost} an item", xlim=(0, None), ylim=(-0.05, 1.05))
    axes[0][0].set(ylabel=f"{value} accuracy")
    figure.legend(*axes[0][0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def budgets(table: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> Figure | None:
    """Accuracy, with its interval, against tokens: the anchor, each rival and its controls."""
    if not pairs or table.empty:
        return None
    shown = table[table.arm.isin(["anchor", *(arm for pair in pairs for arm in pair)])]
    figure, ax = subplots(size=(6.5, 3.8))
    for index, row in enumerate(shown.to_dict("records")):
        ax.vlines(row["tokens"], row["pooled_low"], row["pooled_high"], color=COLOURS[index % 8], linewidth=1)
        ax.plot(
            row["tokens"],
            row["pooled"],
            MARKERS[(index + index // 8) % 8],
            color=COLOURS[index % 8],
            label=row["arm"],
        )
    ax.set(xlabel="mean tokens an item", ylabel="pooled accuracy", xlim=(0, None), ylim=(-0.05, 1.05))
    figure.legend(loc="outside lower center", ncols=2)
    return figure
