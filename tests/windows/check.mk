# `make windows-check`: builds the package for Windows, and tests it under Wine.
# Needs Linux on x86-64 with micromamba, Wine and MinGW-w64's g++ with POSIX threads.
WINDOWS := $(abspath build/windows)
MINGW ?= x86_64-w64-mingw32-g++-posix
# SciPy needs Microsoft's C library in place of Wine's, and threadpoolctl its OpenMP.
WINE := WINEPREFIX=$(WINDOWS)/prefix WINEDEBUG=-all WINEDLLOVERRIDES=ucrtbase,vcomp140=n,b wine
WINDOWS_INSTALL := $(INSTALL) --no-compile --upgrade --target $(WINDOWS)/python/Lib/site-packages
WINDOWS_TESTS = $(abspath $(shell cat tests/windows/selection.txt) tests/windows/test_same_as_linux.py)

# Under Wine 8, joblib's pool of processes hangs, whatever the estimator.
WINE_LACKS := -k 'not grid_search_in_two_processes'

# Later versions of Python ask Windows for its version in a way that Wine 8 lacks.
$(WINDOWS)/python/ready: tests/windows/requirements.txt | .venv/tools
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(@D) --platform win-64 --channel conda-forge python=3.11 ucrt
	$(WINDOWS_INSTALL) --platform win_amd64 --python-version 3.11 --only-binary=:all: --requirement $<
	touch $@

.PHONY: windows-check
windows-check: SHELL = bash
windows-check: export LINUX_FITS = $(WINDOWS)/linux_fits.pkl
windows-check: .venv/built .venv/extra-test $(WINDOWS)/python/ready
	PATH="$(abspath $(BIN)):$$PATH" cmake -S native -B $(WINDOWS)/core -G Ninja --log-level=WARNING \
		-DCMAKE_SYSTEM_NAME=Windows -DCMAKE_CXX_COMPILER=$(MINGW) -DCMAKE_BUILD_TYPE=Release \
		-DSILVIC_PROBES=ON -DSILVIC_CUDA=OFF -DSILVIC_WERROR=ON \
		-Dpybind11_DIR=$$($(BIN)/pybind11-config --cmakedir) -DPYBIND11_USE_CROSSCOMPILING=ON \
		-DPython_INCLUDE_DIR=$(WINDOWS)/python/include -DPython_LIBRARY=$(WINDOWS)/python/libs/python311.lib \
		-DPYTHON_MODULE_EXTENSION=.pyd -DPYTHON_MODULE_DEBUG_POSTFIX= -DPYTHON_IS_DEBUG=OFF
	$(BIN)/cmake --build $(WINDOWS)/core -j 2 -- --quiet
	$(WINDOWS_INSTALL) --no-deps --no-build-isolation --config-settings=wheel.cmake=false .
	$(BIN)/cmake --install $(WINDOWS)/core --prefix $(WINDOWS)/python/Lib/site-packages
	PYTHONPATH=tests $(BIN)/python tests/windows/test_same_as_linux.py
	@# Under Wine, Python can't start if its output is a file, so it gets a pipe.
	set -o pipefail; cd $(WINDOWS) && $(WINE) python/python.exe -m pytest -q $(WINDOWS_TESTS) $(WINE_LACKS) $(ARGS) < /dev/null 2>&1 | cat
