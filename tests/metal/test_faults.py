"""The choice of device, and what follows when it fails. Leaks fail every test here."""

import multiprocessing
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate, count

import joblib
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from support.core import model_bytes
from support.data import classes, numerical

from sklearn_silvic import SilvicClassifier, show_versions
from sklearn_silvic._fitting import devices, metal_access

X, Y = numerical(300, 3)
Y = classes(Y, 3)
EVENTS = [
    "newCommandQueue",
    "newLibraryWithSource:options:error:",
    "newFunctionWithName:",
    "newComputePipelineStateWithFunction:error:",
    "newBufferWithLength:options:",
    "contents",
    "commandBuffer",
    "computeCommandEncoder",
    "command buffer",
    "add_blocks",
    "reduce_blocks",
    "partition_rows",
    "copy_rows",
    "sum",
]


def make(device):
    return SilvicClassifier(n_estimators=8, num_leaves=4, subsample=0.8, device=device)


def fit(device, **arguments):
    return make(device).fit(X, Y, **arguments)


def is_right(model):
    return model_bytes(model) == model_bytes(fit("cpu"))


@pytest.fixture
def race(monkeypatch):
    """Let "auto" try the GPU on small data, and set each device's seconds an iteration."""
    monkeypatch.setattr(devices, "MIN_TREE_VALUES", 0)
    monkeypatch.setattr(devices, "MIN_FIT_VALUES", 0)

    def set_clock(cpu, metal):
        steps = (cpu if i < 2 * devices.TRIAL_ITERATIONS else metal for i in count())
        monkeypatch.setattr(devices, "perf_counter", accumulate(steps).__next__)

    set_clock(cpu=2, metal=1)
    return set_clock


@pytest.mark.parametrize(("metal", "winner"), [(1, "metal"), (3, "cpu")])
def test_auto_keeps_the_faster_device(gpu, race, metal, winner):
    race(cpu=2, metal=metal)
    model = fit("auto")
    assert model.device_ == winner
    assert is_right(model)
    assert gpu is None or gpu.count("add_blocks") > 0


def test_a_small_fit_never_starts_metal(stand_in):
    assert fit("auto").device_ == "cpu"
    assert (
        stand_in.count("newCommandQueue") == metal_access._test_elsewhere.cache_info().misses == 0
    )


@pytest.mark.skipif(sys.platform == "darwin", reason="needs a system without Metal")
@pytest.mark.usefixtures("race")
def test_a_system_without_metal(capsys):
    assert fit("auto").device_ == "cpu"
    with pytest.raises(RuntimeError, match="this system has no Metal"):
        fit("metal")
    show_versions()
    assert "metal: not available" in capsys.readouterr().out


@pytest.mark.usefixtures("stand_in", "race")
def test_metal_without_a_gpu(configure):
    configure(device="none")
    assert fit("auto").device_ == "cpu"
    with pytest.raises(RuntimeError, match="finds no GPU"):
        fit("metal")


@pytest.mark.usefixtures("gpu")
def test_show_versions(capsys):
    show_versions()
    report = capsys.readouterr().out
    assert all(f"{name}: " in report for name in ("instruction set", "threads", "scikit-learn"))
    assert "metal: works" in report


@pytest.mark.usefixtures("race")
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"fail": "crash"}, "crashed .* the driver crashed"),
        ({"fail": "newLibraryWithSource:options:error:"}, "compile the kernels: .* injected"),
        ({"fail": "sum"}, "does not add up"),
        ({"threadgroup_memory": 512}, "too little threadgroup memory"),
        ({"max_buffer": 1000}, "could not allocate"),
    ],
    ids=str,
)
def test_auto_runs_the_self_test_in_another_process(stand_in, configure, settings, cause):
    configure(**settings)
    with pytest.warns(RuntimeWarning, match=cause):
        model = fit("auto")
    assert model.device_ == "cpu"
    assert stand_in.count("newCommandQueue") == 0


def test_metal_runs_the_self_test_before_its_first_fit(stand_in, configure):
    metal_access._test_here.cache_clear()
    configure(fail="sum")
    with pytest.raises(RuntimeError, match="does not add up"):
        fit("metal")
    assert fit("metal").device_ == "metal"
    assert metal_access._test_here.cache_info().currsize == 1


@pytest.mark.parametrize("event", EVENTS)
def test_a_failure_at_any_point_gives_an_error_or_the_right_model(
    stand_in, configure, race, monkeypatch, event
):
    monkeypatch.setattr(metal_access, "status", lambda: metal_access.Status(True, True, ""))
    fit("auto")
    total = stand_in.count(event)
    noticed = []
    for position in np.unique(np.linspace(1, total, 8, dtype=int)):
        configure(fail=event, fail_at=position)
        stand_in.forget()
        race(cpu=2, metal=1)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            model = fit("auto")
        assert is_right(model)
        assert (stand_in.violations(), stand_in.live_objects()) == ([], 0)
        assert model.device_ == ("cpu" if caught else "metal")
        noticed += caught
    assert len(noticed) >= min(total, 8) / 2

    configure(fail_at=1)
    stand_in.forget()
    with pytest.raises(RuntimeError, match='device="metal" cannot be used') as kept:
        fit("metal")
    assert kept.traceback
    assert stand_in.live_objects() == 0


def test_an_interrupt_frees_the_device_while_its_traceback_lives(stand_in):
    def interrupt(iteration, score):
        assert stand_in.live_objects() > 0
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as kept:
        fit("metal", callback=interrupt)
    assert kept.traceback
    assert stand_in.live_objects() == 0


@pytest.mark.usefixtures("gpu")
def test_fits_on_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert all(map(is_right, pool.map(fit, ["metal"] * 4)))


@pytest.mark.usefixtures("gpu", "race")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_stays_off_the_gpu():
    fit("metal")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        model = pool.apply_async(fit, ["auto"]).get(60)
        with pytest.raises(RuntimeError, match="forked"):
            pool.apply_async(fit, ["metal"]).get(60)
    assert model.device_ == "cpu"
    assert is_right(model)


def test_grid_search_workers_each_open_the_gpu(gpu, options):
    # Defined here, so that it reaches the workers by value.
    class OnGpu(SilvicClassifier):
        def fit(self, X, y, path=options.stand_in):
            from sklearn_silvic._fitting import metal_access

            metal_access.OPTIONS.stand_in = path
            return super().fit(X, y)

    def search(model):
        grid = GridSearchCV(model, {"path_smooth": [0, 30]}, cv=2, n_jobs=2, error_score="raise")
        return grid.fit(X, Y).cv_results_["mean_test_score"]

    # Another idle timeout makes joblib start new workers, which see the stand-in's settings.
    with joblib.parallel_config("loky", idle_worker_timeout=7):
        found = search(OnGpu(**make("metal").get_params()))
        np.testing.assert_array_equal(found, search(make("cpu")))
