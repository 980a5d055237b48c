"""The public rules. docs/rules.md is their reference."""

load("//tools/private:cuda_sources.bzl", _cuda_sources = "cuda_sources")
load("//tools/private:cython_extension.bzl", _cython_extension = "cython_extension")
load("//tools/private:grid.bzl", _grid = "grid")
load("//tools/private:kernel_grid.bzl", _kernel_grid = "kernel_grid")
load("//tools/private:kernel_wheel.bzl", _kernel_wheel = "kernel_wheel")
load("//tools/private:pytest.bzl", _pytest_test = "pytest_test")
load("//tools/private:python_extension.bzl", _python_extension = "python_extension")
load("//tools/private:spill_test.bzl", _kernel_report = "kernel_report", _spill_test = "spill_test")

cuda_sources = _cuda_sources
cython_extension = _cython_extension
grid = _grid
kernel_grid = _kernel_grid
kernel_report = _kernel_report
kernel_wheel = _kernel_wheel
pytest_test = _pytest_test
python_extension = _python_extension
spill_test = _spill_test
