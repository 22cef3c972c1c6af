<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22" styleCategories="Symbology|Labeling" labelsEnabled="1">
<pipe><rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" classificationMin="$low" classificationMax="$high">
<rastershader><colorrampshader colorRampType="$kind" clip="0" minimumValue="$low" maximumValue="$high">
$items
</colorrampshader></rastershader></rasterrenderer></pipe>
</qgis>
