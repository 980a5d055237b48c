"""Build flags. (skylib has these too, but the bundled mode has no skylib.)"""

FlagInfo = provider("The value of a flag.", fields = ["value"])

def _flag_impl(ctx):
    return FlagInfo(value = ctx.build_setting_value)

bool_flag = rule(implementation = _flag_impl, build_setting = config.bool(flag = True))
string_flag = rule(implementation = _flag_impl, build_setting = config.string(flag = True))
