"""The fixed text of styles and reports."""

from pathlib import Path
from string import Template


def render(name: str, **values: object) -> str:
    return Template(Path(__file__).with_name(name).read_text(encoding="utf-8")).substitute(values)
