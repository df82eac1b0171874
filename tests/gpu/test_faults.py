"""What follows when a GPU that was asked for fails. Leaks fail every test here."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from support.small_fit import X, Y, fit, is_right, make

from sklearn_silvic import SilvicClassifier, show_versions
from sklearn_silvic._fitting import gpu_access

# test_device_choice.py makes all of Metal's calls fail.
METAL_EVENTS = ["newBufferWithLength:options:", "command buffer", "add_blocks", "sum"]
CUDA_EVENTS = """
    cuDeviceGet cuDeviceGetName cuDeviceGetAttribute cuDevicePrimaryCtxRetain cuModuleLoadData
    cuModuleGetFunction cuFuncGetAttribute cuFuncSetAttribute cuStreamCreate cuMemGetInfo_v2
    cuMemAllocHost_v2 cuMemAlloc_v2 cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemsetD8Async
    cuLaunchKernel
    prepare_softmax differentiate_rows draw_rows partition_rows add_blocks accumulate_bins
    search_features pick_splits route_rows sum_leaves add_to_scores evaluate_loss sum_values sum
""".split()  # noqa: SIM905


@pytest.mark.usefixtures("stand_in")
def test_a_driver_without_a_gpu(device, configure, capsys):
    configure(device="none")
    with pytest.raises(RuntimeError, match="finds no GPU"):
        fit(device)
    show_versions()
    assert f"{device}: not available" in capsys.readouterr().out


@pytest.mark.usefixtures("gpu")
def test_show_versions(device, capsys):
    show_versions()
    report = capsys.readouterr().out
    assert all(f"{name}: " in report for name in ("instruction set", "threads", "cuda kernels"))
    assert f"{device}: works" in report


@pytest.mark.usefixtures("stand_in")
def test_the_self_test_runs_before_the_first_fit(device, configure):
    gpu_access._test_here.cache_clear()
    configure(fail="sum")
    with pytest.raises(RuntimeError, match="does not add up"):
        fit(device)
    assert gpu_access._test_here.cache_info().currsize == 0
    assert fit(device).device_ == device
    assert gpu_access._test_here.cache_info().currsize == 1


@pytest.mark.parametrize(
    ("device", "event"),
    [*(("metal", event) for event in METAL_EVENTS), *(("cuda", event) for event in CUDA_EVENTS)],
)
def test_a_failure_at_any_point_leaves_the_estimator_as_it_was(stand_in, configure, device, event):
    model = make(device).set_params(n_estimators=2, early_stopping=True).fit(X, Y)
    before, total = pickle.dumps(model), stand_in.count(event)
    assert total > 0
    for position in np.unique(np.linspace(1, total, 4, dtype=int)):
        configure(fail=event, fail_at=position)
        stand_in.forget()
        with pytest.raises(RuntimeError, match=f'device="{device}" cannot be used') as kept:
            model.fit(X, Y)
        assert kept.traceback
        assert (stand_in.violations(), stand_in.live_objects()) == ([], 0)
        assert pickle.dumps(model) == before


def test_an_interrupt_frees_the_device_while_its_traceback_lives(stand_in, device):
    def interrupt(iteration, score):
        assert stand_in.live_objects() > 0
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as kept:
        fit(device, callback=interrupt)
    assert kept.traceback
    assert stand_in.live_objects() == 0


@pytest.mark.usefixtures("gpu")
def test_fits_on_several_threads(device):
    with ThreadPoolExecutor(4) as pool:
        assert all(map(is_right, pool.map(fit, [device] * 4)))


@pytest.mark.usefixtures("gpu")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused(device):
    fit(device)
    context = multiprocessing.get_context("fork")
    with context.Pool(1) as pool, pytest.raises(RuntimeError, match="forked"):
        pool.apply_async(fit, [device]).get(60)
    assert is_right(fit(device))


@pytest.mark.usefixtures("gpu")
def test_grid_search_workers_each_open_the_gpu(device, options):
    # Defined here, so that it reaches the workers by value.
    class OnGpu(SilvicClassifier):
        def fit(self, X, y, path=options.stand_in):
            from sklearn_silvic._fitting import gpu_access

            gpu_access.OPTIONS[self.device].stand_in = path
            return super().fit(X, y)

    def search(model):
        grid = GridSearchCV(model, {"path_smooth": [0, 30]}, cv=2, n_jobs=2, error_score="raise")
        return grid.fit(X, Y).cv_results_["mean_test_score"]

    # Another idle timeout makes joblib start new workers, which see the stand-in's settings.
    with joblib.parallel_config("loky", idle_worker_timeout=len(device)):
        found = search(OnGpu(**make(device).get_params()))
        np.testing.assert_array_equal(found, search(make("cpu")))
