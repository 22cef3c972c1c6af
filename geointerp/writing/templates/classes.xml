<renderer-v2 type="RuleRenderer">
<rules>$rules</rules>
<symbols>$symbols</symbols>
</renderer-v2>
