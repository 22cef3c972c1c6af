<renderer-v2 type="singleSymbol"><symbols><symbol type="line" name="0"><layer class="SimpleLine">
<prop k="line_color" v="30,30,30,170"/><prop k="line_width" v="0.15"/>
</layer></symbol></symbols></renderer-v2>
<labeling type="simple"><settings>
<text-style fieldName="format_number(level, if(level = round(level), 0, 2))" isExpression="1" fontSize="7" textColor="30,30,30,255"><text-buffer bufferDraw="1" bufferSize="0.4" bufferColor="255,255,255,200"/></text-style>
<placement placement="2" placementFlags="1"/><rendering drawLabels="1" minFeatureSize="40"/>
</settings></labeling>
