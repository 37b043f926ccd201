PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
SYNC := $(UV) sync --locked --inexact --python .tools/bin/python

.PHONY: install demo test lint bench

install: .venv/.installed

demo: .venv/.installed
	$(BIN)/poison-jax audit demo

test: .venv/.development
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.development
	$(BIN)/python -m benchmarks.throughput $(FLAGS)

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

.venv/.installed: pyproject.toml uv.lock | $(UV)
	$(SYNC) --no-dev
	touch $@

# PyTorch is only a reference to compare with. It stays out of the lock file, so that
# pip's own settings can choose a build without CUDA.
.venv/.development: .venv/.installed
	$(SYNC)
	.tools/bin/pip --python $(BIN)/python install --quiet torch==2.13.0
	touch $@
