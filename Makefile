PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint test-bounds test-newest

demo: $(VENV)/installed-all
	-[ -z "$$DISPLAY$$WAYLAND_DISPLAY" ] || scripts/system-libraries
	$(BIN)/fuzzyseg demo

test: $(VENV)/installed-dev
	scripts/system-libraries xvfb xauth
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

lint: $(VENV)/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/npe2 validate --imports napari.yaml

# numba's cache does not record whether bounds were checked, so these kernels get their own.
test-bounds: $(VENV)/installed-dev
	NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(VENV)/bounds-checked \
		$(BIN)/python -m pytest tests/kernels tests/methods tests/comparison tests/measurement

# The newest Python brings newer file libraries than the oldest can have.
test-newest:
	python=$$(scripts/newest-python $(abspath $(VENV))/pythons) && \
		$(MAKE) PYTHON="$$python" VENV=$(VENV)/newest $(VENV)/newest/installed-dev
	$(VENV)/newest/bin/python -m pytest tests/io tests/batch --numprocesses auto --maxprocesses 4

# An editable install holds a copy of napari.yaml, so a change to it needs a new install.
$(VENV)/installed-%: pyproject.toml napari.yaml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable ".[$*]"
	touch $@
