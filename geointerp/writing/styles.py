"""QGIS styles. QGIS applies the .qml file that has a layer's name when it opens the layer."""

from pathlib import Path
from xml.sax.saxutils import quoteattr

from geointerp.arrays import Floats
from geointerp.raster import Map
from geointerp.writing.colours import colour_breaks, colours
from geointerp.writing.templates import render

_FILL = (
    '<symbol type="fill" name="{}"><layer class="SimpleFill">'
    '<prop k="color" v="{}"/><prop k="outline_style" v="no"/></layer></symbol>'
)


def _save(layer: Path, template: str, **values: object) -> None:
    layer.with_suffix(".qml").write_text(render(template, **values), encoding="utf-8")


def _class_names(levels: Floats, units: str) -> list[str]:
    if not len(levels):
        return ["all"]
    inner = [f"{low:g} to {high:g}" for low, high in zip(levels, levels[1:], strict=False)]
    return [
        f"{name} {units}" for name in (f"below {levels[0]:g}", *inner, f"{levels[-1]:g} and above")
    ]


def style_raster(raster: Path, field: Map) -> None:
    breaks = colour_breaks(field, 24)
    values = [*map(str, breaks), "inf"] if field.legend else list(map(str, breaks))
    names = (
        _class_names(breaks, field.units) if field.legend else [f"{each:.6g}" for each in breaks]
    )
    items = (
        f'<item value="{value}" label={quoteattr(name)} color="{colour}" alpha="255"/>'
        for value, name, colour in zip(values, names, colours(field, len(values)), strict=True)
    )
    kind = "DISCRETE" if field.legend else "INTERPOLATED"
    _save(raster, "raster.qml", kind=kind, low=breaks[0], high=breaks[-1], items="\n".join(items))


def style_contours(layer: Path) -> None:
    _save(layer, "contours.qml")


def style_classes(layer: Path, field: Map, levels: Floats) -> None:
    tests = ["lower IS NULL", *(f"abs(lower - ({level})) &lt; 1e-9" for level in levels)]
    rules = (
        f'<rule symbol="{number}" filter="{test}" label={quoteattr(name)}/>'
        for number, (test, name) in enumerate(
            zip(tests, _class_names(levels, field.units), strict=True)
        )
    )
    fills = (_FILL.format(*each) for each in enumerate(colours(field, len(tests))))
    _save(layer, "classes.qml", rules="".join(rules), symbols="".join(fills))
