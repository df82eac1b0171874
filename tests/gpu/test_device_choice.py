"""What device="auto" chooses, and how it carries on when Metal fails."""

import multiprocessing
import sys
import warnings
from itertools import accumulate, count

import numpy as np
import pytest
from support.data import numerical
from support.small_fit import fit, is_right

from sklearn_silvic import SilvicRegressor, show_versions
from sklearn_silvic._fitting import devices, gpu_access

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
    "partition_rows",
    "copy_rows",
    "sum",
]


@pytest.fixture
def device():
    return "metal"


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
    assert stand_in.count("newCommandQueue") == gpu_access._test_elsewhere.cache_info().misses == 0


@pytest.mark.usefixtures("stand_in", "race")
@pytest.mark.parametrize(("share", "winner"), [(1, "metal"), (0.2, "cpu")])
def test_only_the_sampled_rows_count_towards_the_threshold(monkeypatch, share, winner):
    X, y = numerical(1000, 3)
    monkeypatch.setattr(devices, "MIN_TREE_VALUES", X.size / 2)
    model = SilvicRegressor(n_estimators=7, num_leaves=3, split_sample=share, n_jobs=1)
    assert model.fit(X, y).device_ == winner


@pytest.mark.usefixtures("stand_in", "race")
@pytest.mark.parametrize("settings", [{"device": "none"}, {"unified_memory": 0}], ids=str)
def test_auto_silently_passes_over_a_missing_or_separate_gpu(configure, settings):
    configure(**settings)
    assert fit("auto").device_ == "cpu"


@pytest.mark.skipif(sys.platform == "darwin", reason="needs a system without Metal")
@pytest.mark.usefixtures("race")
@pytest.mark.parametrize("device", ["cuda"])
def test_auto_never_takes_cuda(stand_in):
    assert fit("auto").device_ == "cpu"
    assert stand_in.count("cuDeviceGet") == gpu_access._test_elsewhere.cache_info().misses == 0


@pytest.mark.skipif(sys.platform == "darwin", reason="needs a system without Metal")
def test_a_system_without_metal(capsys):
    with pytest.raises(RuntimeError, match="this system has no Metal"):
        fit("metal")
    show_versions()
    assert "metal: not available" in capsys.readouterr().out


@pytest.mark.usefixtures("race")
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"fail": "crash"}, "crashed .* the driver crashed"),
        ({"fail": "newLibraryWithSource:options:error:"}, "compile the kernels: .* injected"),
        ({"fail": "sum"}, "does not add up"),
        ({"threadgroup_memory": 512}, "too little threadgroup memory"),
        ({"max_buffer": 1000}, "don't fit the eight buffers"),
    ],
    ids=str,
)
def test_auto_runs_the_self_test_in_another_process(stand_in, configure, settings, cause):
    configure(**settings)
    with pytest.warns(RuntimeWarning, match=cause):
        model = fit("auto")
    assert model.device_ == "cpu"
    assert stand_in.count("newCommandQueue") == 0


@pytest.mark.usefixtures("race")
def test_auto_copies_no_more_than_the_gpu_should_hold(stand_in, configure):
    assert gpu_access.status("metal").works
    configure(working_set=1000)
    with pytest.warns(RuntimeWarning, match="should hold at most 1000"):
        model = fit("auto")
    assert (model.device_, stand_in.count("newBufferWithLength:options:")) == ("cpu", 0)
    assert is_right(model)


@pytest.mark.usefixtures("stand_in", "race")
@pytest.mark.parametrize("program", ["/opt/bin/blender", "/opt/python/bin/python-ide", "", None])
def test_auto_never_starts_a_program_that_embeds_python(monkeypatch, program):
    monkeypatch.setattr(sys, "executable", program)
    assert fit("auto").device_ == "cpu"
    assert gpu_access._test_elsewhere.cache_info().misses == 0


@pytest.mark.parametrize("event", EVENTS)
def test_a_failure_at_any_point_still_gives_the_right_model(
    stand_in, configure, race, monkeypatch, event
):
    monkeypatch.setattr(gpu_access, "status", lambda _: gpu_access.Status(True, True, "", True))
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
    assert len(noticed) >= min(total, 8) / 2 > 0


@pytest.mark.usefixtures("gpu", "race")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_takes_the_cpu():
    fit("metal")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        model = pool.apply_async(fit, ["auto"]).get(60)
    assert model.device_ == "cpu"
    assert is_right(model)


@pytest.mark.usefixtures("race")
def test_a_forked_process_stays_off_metal_even_if_its_parent_never_used_it(stand_in, configure):
    configure(forked=1)
    assert fit("auto").device_ == "cpu"
    with pytest.raises(RuntimeError, match="forked"):
        fit("metal")
    assert stand_in.count("newCommandQueue") == 0
