"""Puts a run's tables and chart into the documentation."""

import re

from . import Failure, chart, report

CHARTED = "host"


def publish(figures, name, docs):
    """Replaces what stands between `<!-- name -->` and `<!-- end -->` in speed.md."""
    page = docs / "speed.md"
    text = page.read_text("utf-8")
    marked = re.search(f"<!-- {re.escape(name)} -->\n(.*?)<!-- end -->", text, re.DOTALL)
    if not marked:
        raise Failure(f"{page} has no tables marked `<!-- {name} -->`")
    if name == CHARTED:
        (docs / "speed.svg").write_text(chart.draw(figures), "utf-8")
    tables = f"\n{report.markdown(figures)}\n\n"
    page.write_text(text[:marked.start(1)] + tables + text[marked.end(1):], "utf-8")
