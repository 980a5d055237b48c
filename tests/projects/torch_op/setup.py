from pathlib import Path

from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="torch-op",
    version="1.2",
    packages=["torch_op"],
    install_requires=["torch"],
    ext_modules=[
        CUDAExtension(
            "torch_op._C",
            ["csrc/binding.cpp", "csrc/smooth.cu"],
            include_dirs=[Path(__file__).absolute().parent / "csrc"],
            define_macros=[("TERMS", "40")],
            # So few registers make the kernel spill.
            extra_compile_args={
                "cxx": ["-O0"],
                "nvcc": ["-O3", "--maxrregcount=24", "-gencode", "arch=compute_90,code=sm_90"],
            },
        )
    ],
    cmdclass={"build_ext": BuildExtension},
)
