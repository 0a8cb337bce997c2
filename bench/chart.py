"""Draws the charts of docs/performance.md and docs/long-context.md from the tables after them."""

import html
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
PANELS = {"Prompt": 210, "Decode": 500}  # where each starts
ENGINES = {"tokenloom": "#2563eb", "ik_llama.cpp": "#f59e0b"}
POLICIES = {"streaming": "#2563eb", "h2o": "#f59e0b", "snapkv": "#16a34a", "pyramidkv": "#9333ea"}
MEASURES = {"Pass keys found": 2, "Perplexity": 3, "Peak cache, MB": 4, "Tokens per second": 6}
LONGEST, BAR, GROUP, TOP = 220, 13, 38, 56


def read_rows(page: str) -> list[list[str]]:
    text = (DOCS / page).read_text(encoding="utf-8")
    table = text[text.index("\n|", text.index(".svg)")) :].split("\n\n")[0]
    lines = table.strip().splitlines()[2:]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]


def label(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{html.escape(text)}</text>'


def bars(x: int, y: int, rates: list[float]) -> list[str]:
    """The rates of one model share a scale."""
    parts = []
    for place, (rate, colour) in enumerate(zip(rates, ENGINES.values(), strict=True)):
        top, width = y + place * (BAR + 1), LONGEST * rate / max(rates)
        size = f'width="{width:.0f}" height="{BAR}"'
        parts.append(f'<rect x="{x}" y="{top}" {size} fill="{colour}"/>')
        parts.append(label(x + width + 4, top + BAR - 2, f"{rate:g}"))
    return parts


def legend(colours: dict[str, str]) -> list[str]:
    parts = []
    for place, (name, colour) in enumerate(colours.items()):
        x = 210 + 120 * place
        parts.append(f'<rect x="{x}" y="8" width="12" height="12" fill="{colour}"/>')
        parts.append(label(x + 16, 19, name))
    return parts


def write(name: str, height: int, parts: list[str]) -> None:
    size = f'width="780" height="{height}"'
    font = 'font-family="sans-serif" font-size="12"'
    start = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>']
    start.append(f'<rect {size} fill="white"/>')
    (DOCS / name).write_text("\n".join([*start, *parts, "</svg>\n"]), encoding="utf-8")


def draw_speed() -> None:
    """A row has a name, then for each panel a rate for each engine and a ratio."""
    rows = read_rows("performance.md")
    parts = legend(ENGINES)
    for panel, (title, x) in enumerate(PANELS.items()):
        parts.append(label(x, TOP - 10, f"{title}, tokens per second", 'font-weight="bold"'))
        for place, row in enumerate(rows):
            rates = [float(cell.replace(",", "")) for cell in row[1 + 3 * panel :][:2]]
            parts += bars(x, TOP + GROUP * place, rates)
    parts += [label(10, TOP + GROUP * place + 18, row[0]) for place, row in enumerate(rows)]
    write("speed.svg", TOP + GROUP * len(rows), parts)


def columns(x: int, rows: list[list[str]], column: int) -> list[str]:
    """A group for each share of the cache, and a line for the full one, which is the first row."""
    values = [float(row[column].split("/")[0]) for row in rows]
    shares = list(dict.fromkeys(row[1] for row in rows))
    bottom, scale = 200, 130 / max(values)
    parts = [label(x + 52 * place + 6, bottom + 16, it) for place, it in enumerate(shares)]
    for row, value in zip(rows[1:], values[1:], strict=True):
        left = x + 52 * shares.index(row[1]) + 11 * list(POLICIES).index(row[0])
        size = f'y="{bottom - value * scale:.0f}" width="10" height="{value * scale:.0f}"'
        parts.append(f'<rect x="{left}" {size} fill="{POLICIES[row[0]]}"/>')
    full = bottom - values[0] * scale
    parts.append(f'<path d="M{x} {full:.0f}h150" stroke="black" stroke-dasharray="3"/>')
    return [*parts, label(x - 3, full + 4, f"{values[0]:.3g}", 'text-anchor="end"')]


def draw_long_context() -> None:
    rows = read_rows("long-context.md")
    parts = [*legend(POLICIES), label(40, 19, "- - - the full cache")]
    for panel, (title, column) in enumerate(MEASURES.items()):
        parts.append(label(40 + 190 * panel, TOP - 4, title, 'font-weight="bold"'))
        parts += columns(40 + 190 * panel, rows, column)
    write("long-context.svg", 228, parts)


if __name__ == "__main__":
    draw_speed()
    draw_long_context()
