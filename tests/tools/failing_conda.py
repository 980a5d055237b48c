"""A stand-in for a micromamba that fails. Like the real one, it does not say why if it is asked to be quiet."""

CONDA_REASON = "nothing provides that package"

FAILING_CONDA = f"""#!/bin/sh
for argument; do case $argument in -q* | -yq | --quiet) exit 1 ;; esac; done
echo "Resolving the environment"
echo "{CONDA_REASON}" >&2
exit 1
"""
