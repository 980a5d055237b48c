import hashlib
import json
import re
import socket
import subprocess
import sys
import zipfile

DEMO = "//tests/tools/demo:wheel"
DEMO_FOLDER = "tests/tools/demo/"

# TORCH_CUDA_ARCH_LIST in NVIDIA's containers. It counts only without the flag, which NO_FLAG takes back.
X86_CONTAINER = "7.5 8.0 8.6 9.0 10.0 12.0+PTX"
GRACE_CONTAINER = "8.0 8.6 9.0 10.0 11.0 12.0+PTX"
NO_FLAG = "--//:cuda_archs="


def cuda_commands(checkout, *flags, target=DEMO, **variables):
    query = f"mnemonic(CudaCompile, deps({target}))"
    graph = checkout.bazel("aquery", "--output=jsonproto", "--include_artifacts=false", *flags, query, **variables)
    commands = [" ".join(action["arguments"]) for action in json.loads(graph.stdout)["actions"]]
    return [command for command in commands if command.endswith(".pic.o")]


def codes(commands):
    """The machine code and PTX that some compiles make. That for 11.0 is asked for through a file."""
    return {code for command in commands for code in re.findall(r"(?:,code=|cuda_gencode/)(\w+)", command)}


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def member(wheel, suffix):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(suffix))
        return archive.read(name)


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def clean_python(folder):
    """The interpreter of a new virtual environment that has only pip."""
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin/python"


def write_program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
