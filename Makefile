PYTHON ?= python$(shell cat .python-version)
# To use an environment of your own, such as conda's: make test ENV=$CONDA_PREFIX
ENV ?= .venv

RUN := PATH="$(abspath $(ENV))/bin:$$PATH"
INSTALLED := $(ENV)/.transfer-lib-installed

.PHONY: repro test programs chapters book lab benchmarks

repro: $(INSTALLED)
	$(RUN) python -m transfer_lib.pipeline.warm dvc repro

test: $(INSTALLED) programs
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy --num-workers 2
	$(RUN) OMP_NUM_THREADS=1 pytest --numprocesses 2 --dist loadscope

# The tests compile a LaTeX table, read its text, and give a cluster a network of its own.
programs:
	kpsewhich booktabs.sty >/dev/null && kpsewhich lmodern.sty >/dev/null && command -v pdftotext \
		&& PATH="$$PATH:/usr/sbin" command -v ip \
		|| { apt-get update && xargs apt-get install --yes --no-install-recommends <apt-packages.txt; }

chapters: $(INSTALLED)
	$(RUN) python -m transfer_lib.book pages
	for notebook in notebooks/*.ipynb; do \
		$(RUN) python -m transfer_lib.pipeline chapter saved $$(basename $$notebook .ipynb) || exit; \
	done

book: $(INSTALLED)
	$(RUN) python -m transfer_lib.book site

lab: $(INSTALLED)
	$(RUN) jupyter lab notebooks

benchmarks: $(INSTALLED)
	for name in speed methods tasks generators overhead agreement precision memory commands; do $(RUN) python -m benchmarks.$$name || exit; done

# The two peers run well here, though one pins a requests that Jupyter rejects, and the other
# stops at Python 3.13.
$(INSTALLED): pyproject.toml constraints.txt
	test -x "$(ENV)/bin/python" || $(PYTHON) -m venv "$(ENV)"
	$(RUN) python -m pip install --constraint constraints.txt --editable ".[dev]"
	$(RUN) python -m pip install --constraint constraints.txt --no-deps --ignore-requires-python \
		torchattack torchattacks
	touch "$@"
