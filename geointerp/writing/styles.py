"""QGIS styles. QGIS applies the .qml file that has a layer's name when it opens the layer."""

from pathlib import Path
from xml.sax.saxutils import quoteattr

from geointerp.arrays import Floats
from geointerp.raster import Map
from geointerp.writing.colours import colour_breaks, colours

_DOCUMENT = """<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22" styleCategories="Symbology|Labeling" labelsEnabled="1">
{}
</qgis>
"""
_RASTER = """<pipe><rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" classificationMin="{low}" classificationMax="{high}">
<rastershader><colorrampshader colorRampType="{kind}" clip="0" minimumValue="{low}" maximumValue="{high}">
{items}
</colorrampshader></rastershader></rasterrenderer></pipe>"""
_LINES = """<renderer-v2 type="singleSymbol"><symbols><symbol type="line" name="0"><layer class="SimpleLine">
<prop k="line_color" v="30,30,30,170"/><prop k="line_width" v="0.15"/>
</layer></symbol></symbols></renderer-v2>
<labeling type="simple"><settings>
<text-style fieldName="format_number(level, if(level = round(level), 0, 2))" isExpression="1" fontSize="7" textColor="30,30,30,255"><text-buffer bufferDraw="1" bufferSize="0.4" bufferColor="255,255,255,200"/></text-style>
<placement placement="2" placementFlags="1"/><rendering drawLabels="1" minFeatureSize="40"/>
</settings></labeling>"""
_FILL = """<symbol type="fill" name="{}"><layer class="SimpleFill"><prop k="color" v="{}"/><prop k="outline_style" v="no"/></layer></symbol>"""


def _save(layer: Path, body: str) -> None:
    layer.with_suffix(".qml").write_text(_DOCUMENT.format(body), encoding="utf-8")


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
    _save(raster, _RASTER.format(kind=kind, low=breaks[0], high=breaks[-1], items="\n".join(items)))


def style_contours(layer: Path) -> None:
    _save(layer, _LINES)


def style_classes(layer: Path, field: Map, levels: Floats) -> None:
    tests = ["lower IS NULL", *(f"abs(lower - ({level})) &lt; 1e-9" for level in levels)]
    rules = (
        f'<rule symbol="{number}" filter="{test}" label={quoteattr(name)}/>'
        for number, (test, name) in enumerate(
            zip(tests, _class_names(levels, field.units), strict=True)
        )
    )
    fills = (_FILL.format(*each) for each in enumerate(colours(field, len(tests))))
    _save(
        layer,
        f'<renderer-v2 type="RuleRenderer"><rules>{"".join(rules)}</rules><symbols>{"".join(fills)}</symbols></renderer-v2>',
    )
