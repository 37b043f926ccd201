# Any Python 3 can install uv, and uv finds or fetches the one that .python-version names.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
SYNC := $(UV) sync --locked --inexact

.PHONY: install demo test lint bench

install: .venv/.installed

demo: .venv/.installed
	$(BIN)/poison-jax audit demo

test: .venv/.development
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# PyTorch runs faster if freed memory is kept, so both sides get that setting.
bench: export GLIBC_TUNABLES = glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.arena_max=1:glibc.malloc.trim_threshold=4294967296
bench: .venv/.development
	$(BIN)/python -m benchmarks.throughput $(FLAGS)

# Made from outside the checkout, where pyenv does not insist on .python-version.
$(UV):
	cd / && $(PYTHON) -m venv "$(CURDIR)/.tools"
	.tools/bin/pip install --quiet uv

.venv/.installed: pyproject.toml uv.lock .python-version | $(UV)
	$(SYNC) --no-dev
	touch $@

# PyTorch, peft and trl are only references to compare with. They stay out of the lock file, so that
# UV_TORCH_BACKEND=cpu can choose a build without CUDA.
.venv/.development: .venv/.installed
	$(SYNC)
	$(UV) pip install --quiet --python $(BIN)/python torch==2.16.0 peft==0.22.0 trl==1.21.1
	touch $@
