# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
NATIVE := $(shell find native -name '*.cpp' -o -name '*.hpp') $(wildcard metal/* cuda/*.hpp cuda/*.cu*)
TEST_NATIVE := $(shell find tests benchmarks -name '*.cpp' -o -name '*.hpp' -o -name '*.cuh')
INSTALL := $(BIN)/python -m pip install --quiet
# Warnings fail `make lint`, but never a user's build: a newer compiler may have new ones.
WERROR ?= OFF
BUILD := PATH="$(abspath $(BIN)):$$PATH" $(INSTALL) --no-build-isolation \
	--config-settings=build-dir=build/editable \
	--config-settings=cmake.define.SILVIC_WERROR=$(WERROR)

# Python itself is not instrumented, so the sanitizer's library has to be loaded ahead of it.
SANITIZED_PYTEST = LD_PRELOAD="$(foreach name,asan stdc++,$(shell $(CXX) -print-file-name=lib$(name).so))" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONPATH=tests \
	SILVIC_CORE=$$(echo build/asan/_core*.so) $(BIN)/python -m pytest -q -p support.other_core --capture=sys
# The tests whose time goes into the core. Threads stand in for a cluster's workers in them.
NATIVE_PATHS := $(addprefix tests/,inputs learner model lightgbm_format stored \
	drop_in/test_dataset.py drop_in/test_native_interface.py \
	$(addprefix gpu/test_,cuda.py device_choice.py faults.py metal.py same_model.py) \
	estimators/test_fitting.py estimators/test_outputs.py estimators/test_ranker.py)
# The tests whose time goes into compiling GPU kernels.
KERNEL_CHECKS := tests/gpu/test_mutants.py tests/gpu/test_nvcc.py
# Older versions of ThreadSanitizer can't start among the random addresses of newer kernels.
FIXED_ADDRESSES = $(shell setarch -R true 2> /dev/null && echo setarch -R)

.PHONY: build demo test integrations sanitize fuzz cross dist-check metal-check gpu-prepare gpu-check
.PHONY: docs kernel-checks lint format reference bench bench-kernel clean new-enough

build: .venv/built

demo: .venv/built
	@echo "Running examples/quickstart.py"
	$(BIN)/python examples/quickstart.py

# In two processes, whose OpenMP threads must not spin on each other's cores.
test: .venv/built .venv/extra-test .venv/lightgbm3
	OMP_WAIT_POLICY=PASSIVE $(BIN)/python -m pytest -q --numprocesses=2 --dist=loadfile \
		$(addprefix --ignore=,$(KERNEL_CHECKS))

kernel-checks: .venv/built .venv/extra-test
	$(BIN)/python -m pytest -q --numprocesses=2 $(KERNEL_CHECKS)

# ONNX, the manual's recipes and the frameworks that are built on LightGBM. Their packages are slow to
# install and to import.
integrations: .venv/built .venv/extra-test .venv/extra-integrations .venv/sklearn-for-onnx .venv/mlforecast
	PYTHONPATH=.venv/sklearn-for-onnx $(BIN)/python -m pytest -q tests/integrations/test_onnx.py
	$(BIN)/python -m pytest -q tests/integrations --ignore=tests/integrations/test_onnx.py

# This and `fuzz` need Linux and gcc.
sanitize: .venv/built .venv/extra-test .venv/lightgbm3 build/asan/built build/tsan/built
	$(FIXED_ADDRESSES) build/tsan/stress_pool
	$(FIXED_ADDRESSES) build/tsan/fit_models > /dev/null
	OMP_WAIT_POLICY=PASSIVE $(SANITIZED_PYTEST) --numprocesses=2 --dist=loadfile $(NATIVE_PATHS)

fuzz: .venv/built .venv/extra-test build/asan/built
	FUZZ_ROUNDS=$${FUZZ_ROUNDS:-100000} $(SANITIZED_PYTEST) tests/lightgbm_format/test_damaged_files.py

# Needs Linux on x86-64 with qemu-user, and downloads about 150 MB.
cross: .venv/built .venv/extra-test .venv/extra-cross
	$(BIN)/python -m pytest -q tests/cross

# Needs Linux, and builds the last commit three times.
dist-check: .venv/built .venv/extra-dist
	$(BIN)/python -m pytest -q --noconftest tests/packaging

metal-check: .venv/built .venv/extra-test .venv/extra-bench
	@$(BIN)/python -m benchmarks.metal_check $(ARGS)

WHEELS ?= build/wheels
GPU_TOOLS := scikit-build-core pybind11 cmake ninja hypothesis pandas pytest
GPU_PEERS := lightgbm xgboost
GPU_BIN := $(abspath build/gpu/venv/bin)
OFFLINE := PATH="$(GPU_BIN):$$PATH" $(GPU_BIN)/python -m pip install --quiet --no-index --find-links=$(WHEELS)

# The version of Python on the GPU's machine, such as 3.12, and the packages that it lacks.
GPU_PYTHON ?= $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_python_version())')
GPU_PACKAGES ?= $(GPU_PEERS)

gpu-prepare:
	$(PYTHON) -m pip download --quiet --dest=$(WHEELS) --no-deps --only-binary=:all: \
		--python-version=$(GPU_PYTHON) $(GPU_PACKAGES)

# Its environment sees the machine's packages, even if those are in an environment themselves.
gpu-check: new-enough
	$(PYTHON) -m venv --without-pip build/gpu/venv
	$(PYTHON) -c 'import site; print(*site.getsitepackages(), site.getusersitepackages(), sep="\n")' \
		> $$(echo build/gpu/venv/lib/python*/site-packages)/machine.pth
	$(OFFLINE) $(GPU_TOOLS)
	$(OFFLINE) --no-build-isolation --config-settings=build-dir=build/gpu/core \
		--config-settings=cmake.define.SILVIC_CUDA=ON --editable .
	-for peer in $(GPU_PEERS); do $(OFFLINE) --no-deps $$peer; done
	@$(GPU_BIN)/python -m benchmarks.gpu_check --start=$(shell date +%s) $(ARGS)

lint: .venv/built .venv/extra-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	@# The core's lowest layers are platform/, then numeric/, then parallel/.
	@! grep -rn '^#include "' native/numeric native/parallel | grep -v -e '"platform/' -e '"numeric/' -e '^native/parallel/.*"parallel/'
	@$(BIN)/clang-format --dry-run --Werror $(NATIVE) $(TEST_NATIVE)
	$(MAKE) --always-make --old-file=.venv/tools WERROR=ON build
	@printf '%s\n' $(filter-out %/windows.cpp,$(filter %.cpp,$(filter native/%,$(NATIVE)) $(TEST_NATIVE))) | \
		xargs -I % -P 2 $(BIN)/clang-tidy --quiet % -- -std=c++20 -Inative -I. -DSILVIC_PROBES \
		$(patsubst -I%,-isystem%,$(shell $(BIN)/pybind11-config --includes))

format: .venv/extra-dev
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .
	@$(BIN)/clang-format -i $(NATIVE) $(TEST_NATIVE)

reference: .venv/built .venv/extra-test
	PYTHONPATH=tests $(BIN)/python tests/manual/reference.py

docs: .venv/extra-docs
	$(BIN)/mkdocs build --strict

# Takes a few hours. Each script also runs alone, and says how.
bench: .venv/built .venv/extra-bench .venv/lleaves bench-kernel
	$(BIN)/python -m benchmarks.converged
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.speed --workloads tiny --rounds 9
	$(BIN)/python -m benchmarks.speed --workloads very-tall --rounds 1
	$(BIN)/python -m benchmarks.prediction --lleaves .venv/lleaves/bin/python
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.drop_in
	$(BIN)/python -m benchmarks.sampling
	$(BIN)/python -m benchmarks.scaling
	$(BIN)/python -m benchmarks.cores
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.raw_tables
	$(BIN)/python -m benchmarks.tuned
	$(BIN)/python -m benchmarks.survival
	$(BIN)/python -m benchmarks.spread
	$(BIN)/python -m benchmarks.many_outputs
	$(BIN)/python -m benchmarks.robustness
	$(BIN)/python -m benchmarks.smoothing

bench-kernel: .venv/built
	$(CXX) -O3 -std=c++20 -pthread -Inative benchmarks/kernel.cpp build/editable/libsilvic.a -o build/kernel
	build/kernel

clean:
	rm -rf .venv build

new-enough:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { echo \
		"This needs Python 3.11 or later, and $(PYTHON) is $$($(PYTHON) -V 2>&1). Try: make PYTHON=python3.13"; exit 1; }
	@printf '#include <algorithm>\n#include <span>\nint a[1], b = *std::ranges::max_element(std::span(a));' | \
		$(CXX) -std=c++20 -fsyntax-only -x c++ - 2> /dev/null || { echo \
		"This needs gcc 12, clang 16, Xcode 15 or later, and $(CXX) is $$($(CXX) --version 2>&1 | head -n 1). Try: make CXX=g++-12"; exit 1; }

.venv/tools:
	@$(MAKE) --no-print-directory new-enough
	@echo "Creating .venv, and installing the build tools"
	@$(PYTHON) -m venv --clear .venv
	@# The last two build those of the benchmarks' peers that come as source.
	@$(INSTALL) scikit-build-core pybind11 cmake ninja setuptools wheel
	@touch $@

.venv/built: .venv/tools pyproject.toml native/CMakeLists.txt native/cuda.cmake cuda/nvcc.flags $(NATIVE)
	@echo "Installing the dependencies and compiling the core, which at first takes a minute or two"
	@$(BUILD) --editable .
	@touch $@

build/asan/built: .venv/tools native/CMakeLists.txt $(NATIVE)
	PATH="$(abspath $(BIN)):$$PATH" cmake -S native -B $(@D) -G Ninja --log-level=WARNING \
		-DSILVIC_PROBES=ON -DSILVIC_CUDA=OFF -Dpybind11_DIR=$$($(BIN)/pybind11-config --cmakedir) -DPython_EXECUTABLE=$(abspath $(BIN))/python \
		-DCMAKE_CXX_FLAGS="-O1 -g1 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
	$(BIN)/cmake --build $(@D) -j 2 -- --quiet
	touch $@

build/tsan/built: .venv/tools native/CMakeLists.txt $(NATIVE) $(wildcard tests/native/*)
	PATH="$(abspath $(BIN)):$$PATH" cmake -S tests/native -B $(@D) -G Ninja --log-level=WARNING \
		-DCMAKE_CXX_FLAGS="-O1 -g1 -fsanitize=thread"
	$(BIN)/cmake --build $(@D) -j 2 -- --quiet
	touch $@

.venv/extra-%: .venv/tools pyproject.toml
	$(BUILD) --editable '.[$*]'
	touch $@

# lleaves needs an older llvmlite than the tests' packages do.
.venv/lleaves: | .venv/tools
	$(PYTHON) -m venv $@
	$@/bin/python -m pip install --quiet lleaves 'llvmlite<0.45' pandas pyarrow

# The newest scikit-learn that the extra `onnx` allows, beside the current one.
.venv/sklearn-for-onnx: | .venv/tools
	$(INSTALL) --no-deps --target $@ 'scikit-learn<1.10'

# mlforecast, with the older pandas that it needs.
.venv/mlforecast: | .venv/tools
	$(INSTALL) --no-deps --target $@ mlforecast coreforecast utilsforecast 'pandas<3' pytz tzdata

# The last LightGBM 3, beside the current one. It has no wheel for arm64 macOS.
.venv/lightgbm3: | .venv/tools
ifeq ($(shell uname),Linux)
	$(INSTALL) --no-deps --target $@ lightgbm==3.3.5
endif

include tests/windows/check.mk
