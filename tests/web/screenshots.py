"""Pictures the playground in FOLDER: with random scores, with an error, and running MODEL."""

import argparse
from pathlib import Path

from browser import playground

PHONE = {"width": 390, "height": 844}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    with playground() as page:
        page.open(**PHONE)
        page.screenshot(given.folder / "phone.png")
        page.open(scheme="dark")
        page.fill("#limit", 28)
        page.screenshot(given.folder / "dark.png")
        page.fill(
            "#source",
            "\n".join(page.texts("#mirror div")).replace('"minimum": 1', '"minimum": "1"'),
        )
        page.screenshot(given.folder / "error.png")
        page.open(scale=1.5)
        page.choose("model")
        page.type("#file", str(given.model.resolve()))
        print(page.output(), page.text("#status"), sep="\n")
        page.screenshot(given.folder / "playground.png")


if __name__ == "__main__":
    main()
