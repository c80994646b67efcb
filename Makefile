# Every target sets up what it needs, so each works on a fresh clone.

PYTHON ?= python3
BIN := .venv/bin
BUNDLE := irexplorer/notebook/static/explorer.js
NODE_MODULES := extension/node_modules/.package-lock.json

.PHONY: lab test lint format clean

lab: .venv/installed $(BUNDLE)
	$(BIN)/irx lab $(ARGS)

test: .venv/installed-dev $(BUNDLE)
	$(BIN)/pytest --numprocesses=auto --dist=loadfile $(ARGS)

lint: .venv/installed-dev $(NODE_MODULES)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm --prefix extension run lint

format: .venv/installed-dev $(NODE_MODULES)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	npm --prefix extension run format

clean:
	rm -rf .venv extension/node_modules $(dir $(BUNDLE))

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
	  echo 'irexplorer needs Python 3.11 or later. Name one like this: make PYTHON=python3.12 $(MAKECMDGOALS)'; \
	  exit 1; }
	$(PYTHON) -m venv .venv

# pip would build the bundle too, but only make knows when it is out of date.
.venv/installed: pyproject.toml | $(BIN)/pip $(NODE_MODULES)
	SKIP_JUPYTER_BUILDER=1 $(BIN)/pip install --disable-pip-version-check --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip $(NODE_MODULES)
	SKIP_JUPYTER_BUILDER=1 $(BIN)/pip install --disable-pip-version-check --editable '.[dev]'
	touch .venv/installed $@

$(NODE_MODULES): extension/package-lock.json
	@command -v npm >/dev/null || { \
	  echo 'Building the explorer needs Node.js 20 or later, with npm. Get it from https://nodejs.org, or with'; \
	  echo '`brew install node` or `conda install -c conda-forge nodejs`, then run make again.'; \
	  exit 1; }
	npm --prefix extension ci

$(BUNDLE): $(NODE_MODULES) extension/build.mjs irexplorer/views/tokens.css $(wildcard extension/src/*.* extension/src/*/*.*)
	npm --prefix extension run build
