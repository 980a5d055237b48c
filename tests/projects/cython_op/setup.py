import atexit
import os
import shutil
import sys

import numpy
from Cython.Build import cythonize
from setuptools import setup

shutil.copy(f"cython_op/system_{sys.platform}.pyx", "cython_op/system.pyx")
atexit.register(os.remove, "cython_op/system.pyx")

setup(
    name="cython-op",
    version="3.0",
    packages=["cython_op"],
    package_data={"cython_op": ["*.pxd"]},
    ext_modules=cythonize(["cython_op/system.pyx", "cython_op/report.pyx"], language_level=3),
    include_dirs=[numpy.get_include()],
    entry_points={"console_scripts": ["cython-op = cython_op.report:main"]},
)
