# A thin front for CMake. Each target first installs what it lacks; see docs/development.md.

MODEL ?= HuggingFaceTB/SmolLM2-135M-Instruct
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
# Some shells leave the ~ of PREFIX=~/x as it is.
override PREFIX := $(patsubst ~/%,$(HOME)/%,$(PREFIX))
PORT ?= 8000
GPU_FLAGS ?=
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?=

CONFIGURE = CMAKE_GENERATOR=Ninja cmake -S . --log-level=WARNING $(CMAKE_FLAGS)
BUILD = MAKEFLAGS= cmake --build
CTEST = ctest --parallel $(JOBS) --output-on-failure --no-tests=error --timeout 600

.PHONY: all demo test test-arm sanitize fuzz lint format bench clean
.PHONY: test-gpu gpu
.PHONY: python wheel test-python
.PHONY: install uninstall windows test-windows
.PHONY: web playground test-web
.NOTPARALLEL:

all:
	@scripts/setup build
	@$(CONFIGURE) -B build
	@$(BUILD) build --parallel $(JOBS) --target tokenloom tokenloom_shared

install: all
	@DESTDIR="$(DESTDIR)" cmake --install build --prefix "$(PREFIX)"

uninstall: all
	@scripts/uninstall build "$(DESTDIR)$(PREFIX)"

demo: all
	build/tokenloom run $(MODEL) "What is the capital of France?" --max-tokens 64 < /dev/null
	build/tokenloom run $(MODEL) --schema examples/order.json \
		"Extract the order as JSON: Please send 12 mugs to our shop in Utrecht." < /dev/null

test:
	@scripts/setup build test
	@$(CONFIGURE) -B build -DTOKENLOOM_TESTS=ON
	@$(BUILD) build --parallel $(JOBS)
	cd build && $(CTEST) --label-exclude gpu
	.venv/bin/python -m pytest -q

test-gpu:
	@scripts/setup build test vulkan vulkan-tests
	@$(CONFIGURE) -B build -DTOKENLOOM_TESTS=ON
	@$(BUILD) build --parallel $(JOBS)
	cd build && $(CTEST) --label-regex gpu $(GPU_TESTS)
	.venv/bin/python -m pytest -q -rs tests/cli/compare_gpu.py

gpu: GPU_TESTS = --build-config card
gpu: test-gpu
	@scripts/setup gpu
	.venv/bin/python bench/gpu.py $(GPU_FLAGS)

python: all
	@scripts/setup test
	.venv/bin/python bindings/python/generate.py build/libtokenloom.so build/python/tokenloom --link

wheel:
	@scripts/setup build wheel vulkan
	scripts/wheel

test-python: all wheel
	@scripts/setup test extras
	.venv/bin/python -m pytest -q tests/python/check_*.py

test-arm: all
	@scripts/setup test arm
	@$(CONFIGURE) -B build-arm -DTOKENLOOM_TESTS=ON -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64.cmake
	@$(BUILD) build-arm --parallel $(JOBS) --target tokenloom tokenloom_shared kernels_kernels
	.venv/bin/python -m pytest -q tests/cli/compare_arm.py

windows:
	@scripts/setup windows
	@$(CONFIGURE) -B build-windows -DCMAKE_TOOLCHAIN_FILE=cmake/mingw.cmake
	@$(BUILD) build-windows --parallel $(JOBS) --target tokenloom tokenloom_shared
	@cmake --install build-windows --prefix "$(CURDIR)/build-windows/dist" --strip

test-windows: all windows
	@scripts/setup test wine
	.venv/bin/python -m pytest -q tests/cli/compare_windows.py

web:
	@scripts/setup web
	@$(CONFIGURE) -B build-web --no-warn-unused-cli -DCMAKE_TOOLCHAIN_FILE=cmake/wasm.cmake
	@$(BUILD) build-web --parallel $(JOBS) --target tokenloom_wasm

playground: web
	@python3 web/serve.py build-web/site --port $(PORT)

test-web: all web
	@scripts/setup test browser
	.venv/bin/python tests/web/random_models.py build-web/models
	node --test tests/web/*.test.js
	.venv/bin/python -m pytest -q tests/web/check_page.py

sanitize:
	@scripts/setup build test vulkan vulkan-tests
	@$(CONFIGURE) -B build-asan -DTOKENLOOM_TESTS=ON -DTOKENLOOM_SANITIZE=address,undefined
	@$(BUILD) build-asan --parallel $(JOBS)
	cd build-asan && $(CTEST) --exclude-regex '^gpu_(decode|model)_'

fuzz:
	@scripts/setup build test fuzz
	@$(CONFIGURE) -B build-fuzz -DTOKENLOOM_TESTS=ON -DTOKENLOOM_VULKAN=OFF \
		-DCMAKE_C_COMPILER=clang -DTOKENLOOM_SANITIZE=address,undefined,fuzzer-no-link
	@$(BUILD) build-fuzz --parallel $(JOBS) --target fuzzer
	scripts/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

lint: python
	@scripts/setup build test lint vulkan
	@$(CONFIGURE) -B build -DTOKENLOOM_TESTS=ON
	@$(BUILD) build --parallel $(JOBS) --target tokenloom_static tokenloom_shared
	@JOBS=$(JOBS) scripts/lint

format:
	@scripts/setup lint
	@scripts/lint --format

bench: all
	@scripts/setup bench
	@python3 bench/table.py $(MODEL)

clean:
	rm -rf build build-arm build-asan build-fuzz build-wheel build-windows build-web
