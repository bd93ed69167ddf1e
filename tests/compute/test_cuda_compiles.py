"""Every kernel assembles for NVIDIA's GPUs. This checks compilation, and says nothing of results."""

import subprocess
from importlib.metadata import PackageNotFoundError, distribution

import pytest
from elsewhere import elsewhere
from every_kernel import compile_all


def test_every_kernel_assembles(fake_cuda, tmp_path):
    try:
        ptxas = distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
    except PackageNotFoundError:
        pytest.fail("ptxas is missing: install the dev extra")
    settings = fake_cuda | {"FAKE_CUDA": "idle", "FAKE_CUDA_PTX": str(tmp_path)}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():  # The loader reads its path as a process starts.
            patch.setenv(name, value)
        launched, left_out = elsewhere({}, compile_all)
    assert left_out == ["_advance_batches"], "only the CPU's own schedule"
    modules = list(tmp_path.glob("*.ptx"))
    text = "".join(path.read_text() for path in modules)
    assert [name for name in launched if f".entry {name}_" not in text] == []
    for path in modules:
        done = subprocess.run(
            [ptxas, "-arch=sm_86", "-o", path.with_suffix(".cubin"), path], capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode()
