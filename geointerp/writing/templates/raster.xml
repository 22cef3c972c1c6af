<pipe><rasterrenderer type="singlebandpseudocolor" band="1" opacity="1" classificationMin="$low" classificationMax="$high">
<rastershader><colorrampshader colorRampType="$kind" clip="0" minimumValue="$low" maximumValue="$high">
$items
</colorrampshader></rastershader></rasterrenderer></pipe>
