# Each target sets up .venv and builds the extension as needed.
#   make demo       check and time a few computations against NumPy
#   make test       the suite on the selected device, then on the stand-in driver
#   make bench      the benchmarks
#   make lint       formatting, types, the order of imports, and static analysis
#   make dist       an sdist, and a wheel built from it, in dist/
#   make distcheck  those, and the wheel tried in a new environment (ARGS goes to pip)
#   make sanitize   the suite under AddressSanitizer and UBSan
# ARGS goes to pytest. CUDA=cuda12, CUDA=cuda13 or CUDA= overrides the choice of NVIDIA's wheels.

PYTHON ?= python3
VENV ?= .venv
CUDA ?= $(shell $(PYTHON) tools/cuda_extra.py)

comma := ,
python := $(VENV)/bin/python
pip := $(python) -m pip --disable-pip-version-check --quiet
built := $(VENV)/.built
sources := $(shell find src -type f)

.PHONY: demo build test bench lint dist distcheck sanitize clean

demo: $(built)
	$(python) -m gpuarr demo

build: $(built)

# Each thread of OpenBLAS reserves 80 MB and each arena of malloc 64 MB, and by default their
# numbers follow the cores: a large machine would not fit under `ulimit -v`.
test: export OPENBLAS_NUM_THREADS ?= 2
test: export MALLOC_ARENA_MAX ?= 8

# pytest's status 5 means that ARGS selected none of the stand-in's tests.
test: $(built)
	$(python) -m pytest -n auto --maxprocesses 8 $(ARGS)
	GPUARR_TEST_STANDIN=1 $(python) -m pytest -n auto --maxprocesses 8 -m standin $(ARGS) \
	    $(if $(ARGS),|| [ $$? = 5 ])
	$(if $(ARGS),,GPUARR_SMALL=1 $(python) -m pytest -n auto --maxprocesses 8 tests/functions)

bench: $(built)
	$(python) -m pytest benchmarks $(ARGS)

includes = $(shell $(python) -c "import numpy, sysconfig; \
    print('-isystem', sysconfig.get_path('include'), '-isystem', numpy.get_include())")

lint: $(built)
	$(python) -m ruff check .
	$(python) -m ruff format --check .
	$(python) -m mypy
	$(python) tools/check_stubs.py
	$(VENV)/bin/lint-imports --no-cache
	find src tests benchmarks -regextype egrep -regex '.*\.(c|h|cc|cpp|hpp|cu|cuh)' \
	    | xargs clang-format --dry-run --Werror
	find src -name '*.c' | xargs -P $$(nproc) -I {} \
	    clang-tidy --quiet {} -- -std=c11 -D_GNU_SOURCE -Isrc $(includes)

dist: $(built)
	rm -rf dist
	$(python) -m build --quiet

distcheck: dist
	tools/check_wheel.sh $(python) dist/*.whl $(ARGS)

# Python is not instrumented, so the runtime is preloaded, and what Python keeps at exit is no leak.
# libstdc++ comes with it because AddressSanitizer must find it to intercept C++ exceptions.
sanitizers := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g
sanitized_pytest = PYTHONPATH=$(CURDIR)/build/sanitize/lib PYTHONMALLOC=malloc \
    LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
    $(python) -P -m pytest -n auto --maxprocesses 8 --capture=sys

sanitize: $(built)
	CFLAGS="$(sanitizers)" LDFLAGS="$(sanitizers)" $(python) setup.py --quiet build \
	    --build-base build/sanitize --build-lib build/sanitize/lib
	GPUARR_DEVICE=cpu $(sanitized_pytest) -m "not toolkit" $(ARGS)
	GPUARR_TEST_STANDIN=1 $(sanitized_pytest) -m standin_only $(ARGS) $(if $(ARGS),|| [ $$? = 5 ])

clean:
	rm -rf build dist gpuarr/*.so gpuarr.egg-info $(built)

$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit(\
	    "gpuarr needs Python 3.11 or later: name one, as in make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(pip) install "setuptools>=77" "numpy>=2"
	touch $@

$(built): $(VENV)/.created pyproject.toml setup.py $(sources)
	$(pip) install --no-build-isolation --editable ".[dev$(addprefix $(comma),$(CUDA))]"
	touch $@
