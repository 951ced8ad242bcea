"""Turns figures into ratios, and into Markdown tables that also read well in a terminal."""

from statistics import geometric_mean

from . import OURS, OURS_ON_CRANELIFT, PLAIN_C
from .measure import TIME_UNITS, best

TITLES = {
    "classic": "Classic kernels",
    "varied": "Varied kernels",
    "images": "Images",
    "latency": "Latency and transfers",
    "peak": "The machine's limits",
}
OUR_NAMES = [OURS, OURS_ON_CRANELIFT]


def peers(figures):
    return [name for name in figures["versions"] if name not in OUR_NAMES]


def rows_of(figures, table):
    return [row for row in figures["rows"] if row["table"] == table]


def failed_rows(figures):
    return [row["name"] for row in figures["rows"]
            if any(row["figures"].get(name, True) is None for name in OUR_NAMES)]


def ratio(row, ours, others):
    """How many times faster `ours` is than the best of the `others` that passed the row."""
    mine = row["figures"].get(ours)
    passed = [figure for name in others if (figure := row["figures"].get(name))]
    if not mine or not passed:
        return None
    rival = best(passed, row["unit"])
    return rival / mine if row["unit"] in TIME_UNITS else mine / rival


def mean(ratios):
    known = [each for each in ratios if each]
    return geometric_mean(known) if known else None


def number(value):
    """Three significant digits, with no exponent."""
    if value is None:
        return ""
    decimals = 0 if value >= 100 else 1 if value >= 10 else 2 if value >= 0.1 else 3
    return f"{value:,.{decimals}f}"


def grid(lines, text_columns):
    widths = [max(len(cell) for cell in column) for column in zip(*lines)]
    rule = ["-" * width if at < text_columns else "-" * (width - 1) + ":"
            for at, width in enumerate(widths)]

    def layout(line):
        cells = [cell.ljust(width) if at < text_columns else cell.rjust(width)
                 for at, (cell, width) in enumerate(zip(line, widths))]
        return f"| {' | '.join(cells)} |"

    return "\n".join(map(layout, [lines[0], rule, *lines[1:]]))


def comparisons(figures, table, names):
    """The heading of each column of ratios, with whom it is for and whom it is against."""
    if PLAIN_C in names:
        return [("Of plain C", OURS, [PLAIN_C])]
    others = peers(figures)
    columns = [("Times faster", OURS, others)] if others else []
    pocl = [name for name in others if "pocl" in name.lower()]
    if pocl and OURS_ON_CRANELIFT in names:
        columns.append(("Cranelift against PoCL", OURS_ON_CRANELIFT, pocl))
    return columns


def table_of(figures, table):
    rows = rows_of(figures, table)
    names = list(rows[0]["figures"])
    columns = comparisons(figures, table, names)
    ratios = [[ratio(row, ours, others) for _, ours, others in columns] for row in rows]
    lines = [[TITLES[table], "Unit", *names, *(heading for heading, _, _ in columns)]]
    for row, of_row in zip(rows, ratios):
        measured = [number(row["figures"][name]) or "failed" for name in names]
        lines.append([row["name"], row["unit"], *measured, *map(number, of_row)])
    if columns and len(rows) > 1 and table != "peak":
        means = [f"**{number(mean(column))}**" if any(column) else "" for column in zip(*ratios)]
        lines.append(["**Geometric mean**", "", *[""] * len(names), *means])
    return grid(lines, text_columns=2)


def scaling_table(figures):
    plain = figures["scaling"]["plain"]
    lines = [[f"{figures['threads']} threads against 1", "Times faster", "Of plain threads' gain"],
             [PLAIN_C, number(plain), ""]]
    for name, gain in figures["scaling"]["rows"].items():
        lines.append([name, number(gain) or "failed", number(gain and plain and gain / plain)])
    return grid(lines, text_columns=1)


def machine(figures):
    threads = f", {figures['threads']} threads" if figures["threads"] else ""
    return figures["device"] + threads


def markdown(figures):
    versions = "; ".join(f"{name} {version}" for name, version in figures["versions"].items())
    parts = [f"{machine(figures)}. Inputs: {figures['size']}. "
             f"Rounds: {figures['rounds']}, of {figures['seconds']} s a row.\n"
             f"Drivers: {versions}."]
    parts += [table_of(figures, table) for table in TITLES if rows_of(figures, table)]
    if "scaling" in figures:
        parts.append(scaling_table(figures))
    return "\n\n".join(parts)
