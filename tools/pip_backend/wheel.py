"""Builds a wheel for the Python that runs pip."""

import shutil
from pathlib import Path

from .bazel import built, wheel_among
from .project import current_project
from .settings import ConfigSettings


def build_wheel(
    wheel_directory: str, config_settings: ConfigSettings = None, metadata_directory: str | None = None
) -> str:
    project = current_project(config_settings)
    with built(project, project.target) as files:
        wheel = wheel_among(files, project.target)
        shutil.copyfile(wheel, Path(wheel_directory, wheel.name))
    return wheel.name
