# Every target sets up what it needs, so each works on a fresh clone.

PYTHON ?= python3
BIN := .venv/bin
BUNDLE := irexplorer/notebook/static/explorer.js
LAB_EXTENSION := .venv/share/jupyter/labextensions/irexplorer
NODE_MODULES := extension/node_modules/.package-lock.json
INSTALLED := .venv/installed-dev

# pip and npm take most of a first run, and neither needs the other, so a second make runs them side by side.
SET_UP := --no-print-directory --jobs=2

# Only a small part of what the tests install is ever imported, so Python compiles that part as it goes.
INSTALL_FOR_TESTS := IRX_SKIP_FRONT_END=1 $(BIN)/pip install --disable-pip-version-check --quiet --no-compile
unexport PYTHONDONTWRITEBYTECODE

# For the files edited since the install. tools/build_hook.py says why.
BYTE_COMPILE := $(BIN)/python -m compileall -q irexplorer

NEED_NPM := command -v npm >/dev/null || { \
  echo 'Building the explorer needs Node.js 20.19+ or 22.12+, with npm. Get it from https://nodejs.org, or with'; \
  echo '`brew install node` or `conda install -c conda-forge nodejs`, then run make again.'; \
  exit 1; }

.PHONY: lab test test-oldest dist check-install lint format docs clean packages frameworks extras front-end lint-python lint-typescript

lab:
	@$(MAKE) $(SET_UP) front-end INSTALLED=.venv/installed
	$(BIN)/irx lab $(ARGS)

test:
	@$(MAKE) $(SET_UP) front-end frameworks
	@bash tools/get_vulkan_driver.sh .venv
	$(BIN)/pytest --numprocesses=auto --dist=loadfile --no-loadscope-reorder $(ARGS)

# The tests again, on the oldest release of each dependency. It needs Python 3.11, which they all have wheels for.
test-oldest:
	@$(MAKE) $(SET_UP) front-end
	$(PYTHON) -m venv --clear .venv/oldest
	IRX_SKIP_FRONT_END=1 .venv/oldest/bin/pip install --quiet --constraint tools/oldest.txt --editable '.[dev]'
	.venv/oldest/bin/pytest --numprocesses=auto --dist=loadfile --no-loadscope-reorder $(ARGS)

# The sdist, and the wheel from it.
dist:
	@$(MAKE) $(SET_UP) packages
	$(BIN)/python -m build

check-install:
	@$(MAKE) $(SET_UP) packages
	$(BIN)/python tools/check_install.py $(ARGS)

lint:
	@$(MAKE) $(SET_UP) --output-sync lint-python lint-typescript

lint-python: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-typescript: $(NODE_MODULES)
	npm --prefix extension run lint

format:
	@$(MAKE) $(SET_UP) packages
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	npm --prefix extension run format

docs: .venv/installed-docs
	$(BIN)/mkdocs build $(ARGS)

clean:
	rm -rf .venv dist site extension/node_modules extension/lab/dist extension/lab/lib $(dir $(BUNDLE))

packages: $(INSTALLED) $(NODE_MODULES)
	@$(BYTE_COMPILE)

frameworks: .venv/installed-frameworks

# For CI: the frameworks, the manual's tools and the last lesson's, in one run of pip. The import writes
# the bytecode that each of pytest's workers would otherwise make for itself.
extras: $(INSTALLED)
	$(INSTALL_FOR_TESTS) --requirement tests/frontends/requirements.txt --editable '.[course,docs]'
	$(BIN)/python -c 'import jax, onnx, torch._dynamo'
	touch .venv/installed-frameworks .venv/installed-docs

front-end: packages $(BUNDLE) $(LAB_EXTENSION)/package.json
	@:

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
	  echo 'irexplorer needs Python 3.11 or later. Name one like this: make PYTHON=python3.12 lab'; \
	  exit 1; }
	@$(NEED_NPM)
	$(PYTHON) -m venv .venv

# pip would build the front end too, but only make knows when it is out of date.
.venv/installed: pyproject.toml | $(BIN)/pip
	IRX_SKIP_FRONT_END=1 $(BIN)/pip install --disable-pip-version-check --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(INSTALL_FOR_TESTS) --editable '.[dev]'
	touch .venv/installed $@

.venv/installed-docs: pyproject.toml | $(BIN)/pip
	$(INSTALL_FOR_TESTS) --editable '.[docs]'
	touch $@

# What the importers' tests need. It is most of the download, and the linters do without it.
.venv/installed-frameworks: tests/frontends/requirements.txt | .venv/installed-dev
	$(INSTALL_FOR_TESTS) --requirement $<
	touch $@

$(NODE_MODULES): extension/package-lock.json | $(BIN)/pip
	@$(NEED_NPM)
	npm --prefix extension ci

$(BUNDLE): $(NODE_MODULES) $(wildcard extension/*.mjs) irexplorer/views/tokens.css $(shell find extension/src -type f)
	npm --prefix extension run build

# After pip, which installs whichever build it finds, however old.
$(LAB_EXTENSION)/package.json: $(INSTALLED) $(NODE_MODULES) $(wildcard extension/lab/*.json extension/lab/src/*)
	npm --prefix extension run build:lab
	rm -rf $(@D)
	mkdir -p $(@D)
	cp -R extension/lab/install.json extension/lab/dist/* $(@D)
