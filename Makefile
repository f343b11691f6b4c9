UV_VERSION := 0.14.1
LOCAL_UV := .venv-uv/bin/uv
UV := $(if $(shell command -v uv),uv,$(LOCAL_UV))
unexport VIRTUAL_ENV UV_PROJECT_ENVIRONMENT

.PHONY: demo install test lint check-wheel install-dev install-uv

# A separate environment, so that the demo installs neither torch nor the development tools.
demo: install-uv
	UV_PROJECT_ENVIRONMENT=.venv-core $(UV) run --frozen --no-dev fpguard demo

install: install-uv
	$(UV) tool install --python 3.14 --compile-bytecode .

test: lint
	.venv/bin/pytest -q -n auto --dist loadfile

lint: install-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

check-wheel: install-uv
	PATH="$$PATH:$(CURDIR)/$(dir $(LOCAL_UV))" .ci/check-wheel

install-dev: install-uv
	$(UV) sync --locked --extra attack

install-uv: $(filter $(LOCAL_UV),$(UV))

# pip runs in /, because pyenv's python3 fails here if pyenv lacks the version in .python-version.
# uv's own installer covers a python3 that is missing, too old, or has no pip.
$(LOCAL_UV):
	(cd / && python3 -m pip install -qq --upgrade --target "$(CURDIR)/.venv-uv" uv==$(UV_VERSION)) || \
	curl -LsSf https://astral.sh/uv/$(UV_VERSION)/install.sh | UV_UNMANAGED_INSTALL="$(CURDIR)/$(@D)" sh
	$@ --version
