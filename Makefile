PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test faults lint

demo: .venv/demo.done
	$(BIN)/hazecast demo $(ARGS)

test: .venv/test.done
	$(BIN)/pytest -n 2 $(ARGS)

faults: .venv/test.done
	$(BIN)/pytest tests/faults --long --timeout 0 -s $(ARGS)

lint: .venv/test.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	! command -v shellcheck >/dev/null || shellcheck .ci/run deploy/*.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/demo.done: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

.venv/test.done: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.[train,dev]'
	touch $@
