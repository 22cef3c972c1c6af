<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<!-- $mark -->
<qgis version="3.22" styleCategories="Symbology|Labeling" labelsEnabled="1">
$body</qgis>
