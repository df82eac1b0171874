import numpy as np
import pytest
from sklearn.base import clone
from support.core import model_bytes
from support.stand_in import StandIn, compile_metal_for_nvidia

from sklearn_silvic import _core
from sklearn_silvic._fitting import gpu_access


@pytest.fixture(scope="session")
def built_stand_in(tmp_path_factory):
    return StandIn(tmp_path_factory.mktemp("stand_in"))


@pytest.fixture(scope="session")
def metal_on_nvidia(tmp_path_factory):
    return compile_metal_for_nvidia(tmp_path_factory.mktemp("nvcc"))


@pytest.fixture(params=["metal", "cuda"])
def device(request):
    return request.param


@pytest.fixture
def options(device, monkeypatch):
    """Send even the smallest leaf to the GPU."""
    options = _core.GpuOptions(device)
    options.cpu_cutoff = 0
    monkeypatch.setitem(gpu_access.OPTIONS, device, options)
    return options


@pytest.fixture
def configure(monkeypatch):
    """Change the stand-in's settings, for this process and its children."""

    def change(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"STAND_IN_{name.upper()}", str(value))

    return change


@pytest.fixture
def watched_stand_in(request, built_stand_in, device, options, configure):
    """It has passed its self-test. No test may break its rules or leak an object."""
    options.stand_in = built_stand_in.path
    if request.config.getoption("--real-gpu"):
        configure(kernels=request.getfixturevalue("metal_on_nvidia"), max_threads=1024)
    else:
        configure(kernels=built_stand_in.kernels(device))
    gpu_access.options(device, self_test=True)
    gpu_access._test_elsewhere.cache_clear()
    built_stand_in.forget()
    yield built_stand_in
    assert (built_stand_in.violations(), built_stand_in.live_objects()) == ([], 0)


@pytest.fixture
def stand_in(request, device):
    """The stand-in, with emulated kernels."""
    if request.config.getoption("--real-gpu"):
        pytest.skip("needs the emulator")
    return request.getfixturevalue("watched_stand_in")


@pytest.fixture
def gpu(request, device, options):
    """The stand-in, or None for a real GPU's own driver.

    An NVIDIA GPU also runs Metal's kernels, behind the stand-in.
    """
    maker = request.config.getoption("--real-gpu")
    if (maker, device) == ("apple", "cuda"):
        pytest.skip("needs an NVIDIA GPU")
    if (maker, device) in {("apple", "metal"), ("nvidia", "cuda")}:
        return None
    return request.getfixturevalue("watched_stand_in")


@pytest.fixture
def same_model(gpu, device):
    """Fit on the CPU and on the GPU, check that the models are the same, and return the GPU's."""

    def check(model, *data, kernels=("add_blocks", "partition_rows"), **metadata):
        on_cpu = clone(model).set_params(device="cpu").fit(*data, **metadata)
        on_gpu = clone(model).set_params(device=device).fit(*data, **metadata)
        assert (on_cpu.device_, on_gpu.device_) == ("cpu", device)
        assert model_bytes(on_gpu) == model_bytes(on_cpu)
        for name in ("train_score_", "validation_score_"):
            np.testing.assert_array_equal(getattr(on_gpu, name), getattr(on_cpu, name))
        assert gpu is None or all(map(gpu.count, kernels))
        return on_gpu

    return check
