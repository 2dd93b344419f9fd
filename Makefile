PYTHON ?= python3
ENV := build/env
LATEST := build/latest
RUN := scripts/in_env
HEADLESS := QT_QPA_PLATFORM=offscreen $(RUN)
PROFILE := build/profile
PLUGINS := $(PROFILE)/profiles/default/python/plugins
SETTINGS := $(PROFILE)/profiles/default/QGIS/QGIS3.ini

.PHONY: help env demo test test-latest lint package gui bench weights i18n docs gpu-check profile

help: ## List the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## /\1\t/p' Makefile

env: $(ENV)/.dev ## Build the environment, with real QGIS, in build/env

$(ENV)/.conda: environment.yml
	$(PYTHON) scripts/make_env.py $(ENV)
	touch $@

$(ENV)/.dev $(ENV)/.bench: $(ENV)/.%: $(ENV)/.conda pyproject.toml
	$(RUN) python -m pip install -q --root-user-action=ignore --group $*
	touch $@

profile: env
	$(RUN) python scripts/package.py $(PLUGINS)
	mkdir -p $(dir $(SETTINGS))
	test -f $(SETTINGS) || printf '[PythonPlugins]\nclearscene=true\n' > $(SETTINGS)

demo: profile ## Run the four methods through qgis_process and write build/demo/demo.jpg
	QGIS_CUSTOM_CONFIG_PATH=$(CURDIR)/$(PROFILE) $(HEADLESS) python scripts/demo.py build/demo

test: env ## Run the tests in real QGIS; TESTS="-k name" picks some
	$(HEADLESS) pytest $(TESTS)

# GDAL's bindings are compiled against the library in build/env, and need NumPy at hand to read arrays.
$(LATEST)/.ready: $(ENV)/.dev
	$(PYTHON) -m venv --clear $(LATEST)
	$(LATEST)/bin/pip install -q --group latest $$($(PYTHON) -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"])')
	$(RUN) $(LATEST)/bin/pip install -q --no-build-isolation gdal==$$($(RUN) gdal-config --version)
	touch $@

test-latest: $(LATEST)/.ready ## Run the tests that need no QGIS on the latest Python and libraries
	$(RUN) env LD_LIBRARY_PATH=$(CURDIR)/$(ENV)/lib $(CURDIR)/$(LATEST)/bin/python -m pytest tests/core tests/recipes $(TESTS)

lint: env ## ruff, mypy, flake8-qgis and Bandit
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) python scripts/package.py build/lint
	$(RUN) bandit -q -r build/lint/clearscene
	cp -R weights/recipes build/lint/clearscene/weights/
	cp -R scripts build/lint/clearscene/
	$(RUN) mypy --cache-dir build/mypy build/lint/clearscene
	$(RUN) flake8 --select=QGS1,QGS3,QGS4 plugin.py algorithms

package: ## Write dist/clearscene-VERSION.zip
	$(PYTHON) scripts/package.py

gui: profile ## Open QGIS with the plugin, in a profile of its own
	$(RUN) qgis --profiles-path $(PROFILE)

bench: profile $(ENV)/.bench ## Reproduce docs/benchmarks.md; TOPICS="sar clouds" picks some
	QGIS_CUSTOM_CONFIG_PATH=$(CURDIR)/$(PROFILE) $(HEADLESS) python tests/benchmarks/run.py $(TOPICS)

weights: env ## Train the shipped models on the data in CLEARSCENE_DATA
	for recipe in despeckler clouds wide_clouds outlines cloud_field enhancer; do $(RUN) python bootstrap.py weights.recipes.$$recipe $(RECIPE_FLAGS) || exit 1; done

i18n: env ## Bring the translations up to date with the source, and compile them
	$(RUN) pybabel -q extract -k tr --no-location --omit-header -o build/clearscene.pot plugin.py algorithms core
	$(RUN) pybabel -q update -D clearscene -i build/clearscene.pot -d i18n --no-fuzzy-matching --ignore-obsolete --ignore-pot-creation-date --no-wrap
	$(RUN) pybabel -q compile -D clearscene -d i18n

docs: env ## Write docs/tools.md and the example models from the tools
	$(HEADLESS) python bootstrap.py scripts.reference
	$(HEADLESS) python bootstrap.py scripts.example_models

gpu-check: ## Compare and time CPU and GPU; needs torch, SciPy and safetensors, but no GDAL
	$(PYTHON) bootstrap.py scripts.gpu_check
