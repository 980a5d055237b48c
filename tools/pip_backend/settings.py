"""The --config-settings of pip and build."""

from dataclasses import dataclass, fields

from ..launcher.paths import ROOT

ConfigSettings = dict[str, str | list[str]] | None


@dataclass
class Settings:
    wheel: str = "deep_select"
    cuda_archs: str = ""
    config: str = ""  # groups of .bazelrc, separated by spaces


def parse(config_settings: ConfigSettings) -> Settings:
    # A key that is given twice arrives as a list.
    given = {key: v if isinstance(v, str) else " ".join(v) for key, v in (config_settings or {}).items()}
    known = [field.name for field in fields(Settings)]
    for key in given.keys() - known:
        raise SystemExit(f"Unknown config setting '{key}'. Choose from {', '.join(known)}.")
    settings = Settings(**given)
    wheels = sorted(folder.name for folder in (ROOT / "python").iterdir() if (folder / folder.name).is_dir())
    if settings.wheel not in wheels:
        raise SystemExit(f"Unknown wheel '{settings.wheel}'. Choose from {', '.join(wheels)}.")
    return settings
