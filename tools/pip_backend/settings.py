"""The --config-settings of pip and build."""

from dataclasses import dataclass, fields

ConfigSettings = dict[str, str | list[str]] | None


@dataclass
class Settings:
    wheel: str = ""  # In this repository one of its wheels, and in another project a label.
    cuda_archs: str = ""
    cuda_version: str = ""
    config: str = ""  # groups of .bazelrc, separated by spaces
    flags: str = ""  # for Bazel, quoted as for a shell


def parse(config_settings: ConfigSettings) -> Settings:
    # A key that is given twice arrives as a list.
    given = {key: v if isinstance(v, str) else " ".join(v) for key, v in (config_settings or {}).items()}
    known = [field.name for field in fields(Settings)]
    for key in given.keys() - known:
        raise SystemExit(f"Unknown config setting '{key}'. Choose from {', '.join(known)}.")
    return Settings(**given)
