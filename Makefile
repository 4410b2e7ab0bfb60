PYTHON ?= python3

.PHONY: demo test

demo: .venv/base
	.venv/bin/maskwatch demo

test: .venv/dev .venv/mediamtx
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	PATH="$(CURDIR)/.venv/mediamtx/bin:$$PATH" .venv/bin/pytest

.venv/bin/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --editable .
	touch $@

.venv/dev: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --editable '.[dev]'
	touch $@ .venv/base

# The RTSP server for the live-camera tests, which are skipped without it.
.venv/mediamtx: | .venv/bin/pip
	if command -v micromamba; then micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge mediamtx=1.17; fi
