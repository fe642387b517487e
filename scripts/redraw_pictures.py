"""Redraws the manual's pictures by running its examples: python -m scripts.redraw_pictures"""

from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from tests.test_documentation import PAGES, pictures, run_examples

COLOURS = 64  # a palette makes the files about a third of the size


def shrink(drawn: Path, shown: Path) -> None:
    with Image.open(drawn) as picture:
        palette = picture.convert("RGB").quantize(COLOURS, Image.Quantize.FASTOCTREE)
    palette.save(shown, optimize=True)


def main() -> None:
    for page in filter(pictures, PAGES):
        with TemporaryDirectory() as folder:
            run_examples(page, Path(folder))
            for shown, drawn in pictures(page).items():
                shrink(Path(folder, drawn), shown)
                print(f"drew {shown.name}")


if __name__ == "__main__":
    main()
