"""Draws each row's ratio as a bar on a logarithmic scale, in a panel for each table."""

import math
from html import escape

from . import OURS, Failure, report

# The tables in each column of panels.
COLUMNS = [["classic", "images"], ["varied"], ["latency"]]
WIDTH, MARGIN, HEADER = 900, 20, 76
COLUMN_WIDTH = (WIDTH - 2 * MARGIN) / len(COLUMNS)
ROW_HEIGHT, BAR_HEIGHT, PANEL_HEAD, PANEL_FOOT = 19, 13, 14, 50
# In a panel: where the names end, and the room for bars, which leaves some for the last figure.
NAMES_END, BARS_WIDTH, GAP = 92, 148, 5

# The chart has a background of its own, so it is legible whatever the page's colour.
STYLE = """
text { font: 12px system-ui, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.title { font-size: 17px; font-weight: 600 } .heading { font-size: 13px; font-weight: 600 }
.note { fill: #59636e } .page { fill: #ffffff; stroke: #d1d9e0 }
.ahead { fill: #0969da } .behind { fill: #bc4c00 } .level { stroke: #59636e }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .note { fill: #9198a1 } .page { fill: #0d1117; stroke: #3d444d }
  .ahead { fill: #4493f8 } .behind { fill: #f0883e } .level { stroke: #9198a1 }
}
"""


def text(x, y, words, style="", anchor="start"):
    return (f'<text x="{x:.1f}" y="{y:.1f}" class="{style}" text-anchor="{anchor}">'
            f"{escape(words)}</text>")


def times(ratio):
    return f"{ratio:.{0 if ratio >= 10 else 1 if ratio >= 1.5 else 2}f}×"


def panel(title, ratios, left, top, offset):
    """The shapes of one table. `offset` gives a ratio's distance from the start of the bars."""
    shapes = [text(left, top, f"{title}: {times(report.mean(ratios.values()))}", "heading")]
    start = left + NAMES_END + GAP
    level, y = start + offset(1), top + PANEL_HEAD
    for name, ratio in sorted(ratios.items(), key=lambda item: -item[1]):
        end, baseline = start + offset(ratio), y + BAR_HEIGHT - 2
        shapes += [
            text(left + NAMES_END, baseline, name, anchor="end"),
            f'<rect x="{min(level, end):.1f}" y="{y}" width="{abs(end - level):.1f}" '
            f'height="{BAR_HEIGHT}" class="{"ahead" if ratio >= 1 else "behind"}"/>',
            text(max(level, end) + GAP, baseline, times(ratio), "note"),
        ]
        y += ROW_HEIGHT
    shapes.append(f'<path d="M{level:.1f} {top + PANEL_HEAD - 3}V{y - 3}" class="level"/>')
    return shapes


def ratios_of(figures, table):
    peers = report.peers(figures)
    ratios = {row["name"]: report.ratio(row, OURS, peers) for row in report.rows_of(figures, table)}
    if not any(ratios.values()):
        raise Failure(f"the chart needs a peer's figures for the table `{table}`")
    return {name: ratio for name, ratio in ratios.items() if ratio}


def draw(figures):
    """The chart, as the text of an SVG file."""
    tables = {table: ratios_of(figures, table) for column in COLUMNS for table in column}
    logs = [0, *(math.log(ratio) for ratios in tables.values() for ratio in ratios.values())]

    def offset(ratio):
        return BARS_WIDTH * (math.log(ratio) - min(logs)) / (max(logs) - min(logs))

    title = "How many times faster offramp is than the best other OpenCL driver on each row"
    note = (f"{report.machine(figures)}, against {', '.join(report.peers(figures))}. "
            "Logarithmic bars; headings give geometric means.")
    shapes = [text(MARGIN, 32, title, "title"), text(MARGIN, 52, note, "note")]
    bottom = 0
    for at, column in enumerate(COLUMNS):
        left, top = MARGIN + at * COLUMN_WIDTH, HEADER + PANEL_HEAD
        for table in column:
            shapes += panel(report.TITLES[table], tables[table], left, top, offset)
            top += len(tables[table]) * ROW_HEIGHT + PANEL_FOOT
        bottom = max(bottom, top)
    height = bottom - PANEL_FOOT + PANEL_HEAD + MARGIN
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
        f'height="{height}" role="img">',
        f"<title>{title}</title>",
        f"<style>{STYLE}</style>",
        f'<rect x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="8" class="page"/>',
        *shapes,
        "</svg>\n",
    ])
