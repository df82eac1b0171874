import pytest
from support.stand_in import StandIn

from sklearn_silvic import _core
from sklearn_silvic._fitting import metal_access


@pytest.fixture(scope="session")
def built_stand_in(tmp_path_factory):
    return StandIn(tmp_path_factory.mktemp("stand_in"))


@pytest.fixture
def options(monkeypatch):
    """Send even the smallest leaf to the GPU."""
    options = _core.MetalOptions()
    options.cpu_cutoff = 0
    monkeypatch.setattr(metal_access, "OPTIONS", options)
    return options


@pytest.fixture
def configure(monkeypatch):
    """Change the stand-in's settings, for this process and its children."""

    def change(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"STAND_IN_{name.upper()}", str(value))

    return change


@pytest.fixture
def stand_in(request, options, configure):
    """A device that has passed its self-test. No test may break its rules or leak an object."""
    if request.config.getoption("--real-gpu"):
        pytest.skip("needs the stand-in")
    device = request.getfixturevalue("built_stand_in")
    options.stand_in = device.path
    configure(kernels=device.shipped_kernels)
    metal_access.options(self_test=True)
    metal_access._test_elsewhere.cache_clear()
    device.forget()
    yield device
    assert (device.violations(), device.live_objects()) == ([], 0)


@pytest.fixture
def gpu(request, options):
    """The stand-in, or None with --real-gpu."""
    return None if request.config.getoption("--real-gpu") else request.getfixturevalue("stand_in")
