import signal

import pytest
from hypothesis import HealthCheck, settings

from sklearn_silvic import _core
from sklearn_silvic._fitting import pace

_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **_COMMON)
# pytest --hypothesis-profile=long --hypothesis-seed=N
settings.register_profile("long", max_examples=2000, derandomize=False, **_COMMON)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--real-gpu", choices=["apple", "nvidia"], help="in place of the emulator")


@pytest.fixture
def eager_threads(monkeypatch):
    """Make the smallest piece of work worth a thread, so that small data takes parallel paths."""
    monkeypatch.setattr(pace, "LONG_ITERATION", 0)
    before = _core.exchange_thread_grain(1)
    yield
    _core.exchange_thread_grain(before)


@pytest.fixture
def heeds_ctrl_c():
    """A shell starts background jobs with this signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture(params=_core.supported_isas())
def isa(request):
    before = _core.active_isa()
    _core.use_isa(request.param)
    yield request.param
    _core.use_isa(before)
