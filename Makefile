PYTHON ?= python3
MAKEFLAGS += --jobs=3

.PHONY: demo test debian-packages

demo: .venv/base
	.venv/bin/maskwatch demo
	@echo "For your own photos: . .venv/bin/activate && maskwatch check PHOTO"

test: .venv/dev .venv/mediamtx debian-packages
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	PATH="$(CURDIR)/.venv/mediamtx/bin:$$PATH" OMP_WAIT_POLICY=PASSIVE .venv/bin/pytest --numprocesses 2 --dist loadfile

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "maskwatch needs Python 3.11 or later. Name one, as in: make demo PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --editable .
	touch $@

.venv/dev: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --no-compile --editable '.[dev]'
	touch $@ .venv/base

# The RTSP server for the live-camera tests, which are skipped without it.
.venv/mediamtx: | .venv/bin/pip
	if command -v micromamba; then micromamba create --yes --quiet --prefix $(CURDIR)/$@ --channel conda-forge mediamtx=1.17; fi

# The broker and the browser for the service's tests, which are skipped without them. Only root installs them.
debian-packages:
	@missing=$$(for name in mosquitto chromium; do PATH="$$PATH:/usr/sbin" command -v $$name >/dev/null || echo $$name; done); \
	if [ -n "$$missing" ] && [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $$missing fonts-dejavu-core; \
	fi
