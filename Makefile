BIN := .venv/bin
NPM := npm --prefix console --silent
CONSOLE := umi_daemon/web/static/index.html
GUEST ?= $(HOME)/.cache/umi-daemon/v4l2
SYSTEM ?= $(HOME)/.cache/umi-daemon/system
ROOTS ?= $(HOME)/.cache/umi-daemon/roots
JUDGES ?= $(HOME)/.cache/umi-daemon/lerobot
ROS2 ?= $(HOME)/.cache/umi-daemon/ros2
ARCH ?= amd64
VERSION ?= $(shell sed -n 's/^version = "\(.*\)"/\1/p' pyproject.toml)
DIST ?= dist
BUILT = $(DIST)/.version-$(VERSION)-$(ARCH)

.PHONY: setup proto messages docs demo deb bundle test-deb test test-long test-v4l2 test-system bench soak lint judges ros2 check-samples

setup: .venv/installed $(CONSOLE)

.venv/installed: pyproject.toml uv.lock
	test -x $(BIN)/uv || (python3 -m venv .venv && $(BIN)/pip install --quiet uv)
	$(BIN)/uv sync --frozen --all-extras --inexact --quiet
	touch $@

console/node_modules/installed: console/package-lock.json
	$(NPM) ci --ignore-scripts --loglevel error
	touch $@

$(CONSOLE): console/node_modules/installed $(wildcard console/*.*) $(shell find console/src) \
		$(wildcard umi_daemon/locales/*.po)
	$(NPM) run build

PROTO_OUT ?= .
proto: setup
	$(BIN)/python -m grpc_tools.protoc -Iumi_daemon/recording=proto/umi/v1 \
		--python_out=$(PROTO_OUT) --pyi_out=$(PROTO_OUT) proto/umi/v1/episode.proto

# With NEW=de it also starts that language's catalogue.
messages: .venv/installed
	$(BIN)/python -m tools.update_messages $(NEW)

docs: .venv/installed
	$(BIN)/python -m tools.write_reference

demo: setup
	$(BIN)/umi demo

# KEYS are the public keys whose update bundles a backpack accepts. WHEELS replace locked ones.
deb: setup
	rm -rf "$(BUILT)"
	tools/build_version.sh "$(ARCH)" "$(VERSION)" "$(BUILT)" $(WHEELS)
	tools/build_deb.sh "$(BUILT)" "$(DIST)" $(KEYS)
	rm -rf "$(BUILT)"

# KEY is the private key, from `umi update keygen`.
bundle: setup
	@test -f "$(KEY)" || (echo "usage: make bundle KEY=NAME.key VERSION=1.2.0" && exit 2)
	rm -rf "$(BUILT)"
	tools/build_version.sh "$(ARCH)" "$(VERSION)" "$(BUILT)" $(WHEELS)
	$(BIN)/umi update sign "$(BUILT)" --key "$(KEY)" --out "$(DIST)/umi-daemon_$(VERSION)_$(ARCH).umi"
	rm -rf "$(BUILT)"

test-deb: deb
	tools/check_deb.sh "$(DIST)/umi-daemon_$(VERSION)_$(ARCH).deb" "$(ROOTS)"

test: setup
	$(NPM) test
	$(BIN)/pytest --numprocesses 3 --dist loadfile

test-long: setup
	UMI_ROS2="$(ROS2)" $(BIN)/pytest -m "long and not samples" --numprocesses 3 --dist loadfile

# The guest cannot write bytecode and compiles slowly, so the host collects the tests first.
test-v4l2: KERNEL_TESTS := env PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/pytest -m v4l2 \
	-p asyncio -p timeout -p no:cacheprovider --color no -x tests/devices/cameras/test_kernel.py
test-v4l2: .venv/installed
	bash tools/build_v4l2_guest.sh "$(GUEST)"
	$(KERNEL_TESTS) --collect-only -qq
	bash tools/run_v4l2_guest.sh "$(GUEST)" $(KERNEL_TESTS)

test-system: setup
	UMI_GUEST="$(SYSTEM)" $(BIN)/pytest -m system -x -v --durations 0 -o tmp_path_retention_policy=all tests/guest

bench: setup judges
	UMI_ROS2="$(ROS2)" UMI_JUDGES="$(JUDGES)" $(BIN)/python -m benchmarks $(if $(FOOTAGE),--footage "$(FOOTAGE)")

soak: setup
	$(BIN)/python -m benchmarks.soak $(if $(TAKES),--takes $(TAKES))

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run lint

judges:
	bash tools/install_lerobot.sh "$(JUDGES)"

ros2: .venv/installed
	bash tools/install_ros2.sh "$(ROS2)"

check-samples: setup judges
	@test -d "$(DIR)" || (echo "usage: make check-samples DIR=FOLDER_OF_SAMPLES" && exit 2)
	UMI_SAMPLES="$(DIR)" UMI_JUDGES="$(JUDGES)" $(BIN)/pytest -m samples --numprocesses 2
