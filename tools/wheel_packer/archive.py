"""The file format of a wheel. The same members give the same bytes."""

import base64
import csv
import hashlib
import io
import zipfile
from pathlib import Path


def write_wheel(path: Path, dist_info: str, members: dict[str, bytes]) -> None:
    """Writes the members, and the RECORD that lists them."""
    record_name = f"{dist_info}/RECORD"
    # Installers expect the metadata last.
    names = sorted(members.keys() - {record_name}, key=lambda name: (name.startswith(f"{dist_info}/"), name))
    record = io.StringIO()
    rows = [(name, f"sha256={_digest(members[name])}", str(len(members[name]))) for name in names]
    csv.writer(record, lineterminator="\n").writerows([*rows, (record_name, "", "")])
    with zipfile.ZipFile(path, "w") as wheel:
        for name, data in [*((name, members[name]) for name in names), (record_name, record.getvalue().encode())]:
            info = zipfile.ZipInfo(name)  # It is dated 1980.
            # Bazel does not keep a file's mode, so the contents decide.
            info.external_attr = (0o100755 if data.startswith((b"\x7fELF", b"#!")) else 0o100644) << 16
            wheel.writestr(info, data, zipfile.ZIP_DEFLATED)


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
