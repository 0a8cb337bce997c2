"""Draws docs/speed.svg from the first table of docs/performance.md."""

import html
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
PANELS = {"Prompt": 210, "Decode": 500}  # where each starts
ENGINES = {"tokenloom": "#2563eb", "ik_llama.cpp": "#f59e0b", "llama.cpp": "#9ca3af"}
LONGEST, BAR, GROUP, TOP = 220, 13, 52, 56


def read_rows() -> list[list[str]]:
    """Each has a name, then for each panel a rate for each engine, a ratio and a share."""
    text = (DOCS / "performance.md").read_text(encoding="utf-8")
    table = text[text.index("\n|") :].split("\n\n")[0]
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


def main() -> None:
    rows = read_rows()
    size = f'width="780" height="{TOP + GROUP * len(rows)}"'
    font = 'font-family="sans-serif" font-size="12"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>']
    parts.append(f'<rect {size} fill="white"/>')
    for place, (name, colour) in enumerate(ENGINES.items()):
        parts.append(
            f'<rect x="{210 + 120 * place}" y="8" width="12" height="12" fill="{colour}"/>'
        )
        parts.append(label(226 + 120 * place, 19, name))
    for panel, (title, x) in enumerate(PANELS.items()):
        parts.append(label(x, TOP - 10, f"{title}, tokens per second", 'font-weight="bold"'))
        for place, row in enumerate(rows):
            rates = [float(cell.replace(",", "")) for cell in row[1 + 5 * panel :][:3]]
            parts += bars(x, TOP + GROUP * place, rates)
    parts += [label(10, TOP + GROUP * place + 25, row[0]) for place, row in enumerate(rows)]
    (DOCS / "speed.svg").write_text("\n".join([*parts, "</svg>\n"]), encoding="utf-8")


if __name__ == "__main__":
    main()
