"""Puts our C++ toolchain and CUDA runtime in force below our rules, and nowhere else in a module that depends on ours."""

visibility("//tools/...")

_SETTINGS = {
    str(Label("//:provide_cc_toolchain")): True,
    # rules_cuda would take the runtime of an installed toolkit.
    str(Label("@rules_cuda//cuda:runtime")): str(Label("//third_party:cudart")),
}

def _our_toolchains_impl(_settings, _attr):
    return _SETTINGS

# Our .bazelrc sets the same values, which makes this free here.
our_toolchains = transition(implementation = _our_toolchains_impl, inputs = [], outputs = _SETTINGS.keys())
