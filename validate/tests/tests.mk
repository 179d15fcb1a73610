# The test and lint targets. pytest runs every test, the C units included.
PYTHON ?= $(if $(wildcard .venv/bin/python),.venv/bin/python,python3)
TESTS ?= validate/tests
# One more than two cores, because a launch spends much of its time waiting.
TEST_JOBS ?= 3

include validate/tests/support/emulator/emulator.mk

# The threads of NumPy and SciPy would spin between calls.
PYTEST = OPENBLAS_NUM_THREADS=1 $(PYTHON) -m pytest -q -n $(TEST_JOBS) --dist worksteal

.PHONY: test quick-test lint format
test: $(BUILD)/halocg
	@HALOCG_BUILD=$(abspath $(BUILD)) $(PYTEST) $(TESTS)

# The CPU path and the tools.
NOT_QUICK = cluster footprint fuzzers gpu_* install kokkos matrix_archives scaling sites slurm study \
  tutorial
quick-test: $(BUILD)/halocg
	@HALOCG_QUICK_TEST=1 HALOCG_BUILD=$(abspath $(BUILD)) $(PYTEST) \
	  -m 'not slow' $(NOT_QUICK:%=--ignore-glob='*/test_%.py') $(TESTS)

ifeq ($(SANITIZED),1)
override CFLAGS := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
endif

UNIT_OBJECTS = $(filter-out $(BUILD)/src/main.o,$(OBJECTS))
$(BUILD)/unit/%: validate/tests/unit/%.c $(wildcard validate/tests/unit/*.h) $$(UNIT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) $(LDFLAGS) -o $@ $< $(UNIT_OBJECTS) $(LIBRARIES) -lcmocka

# lanes/4/NAME is the unit test NAME, with its kernels at a SIMD width that this processor may lack.
KERNELS_OF_cpu_product = offsets_product
KERNELS_OF_cpu_off_diagonal = chains_product chunk_sums
$(BUILD)/lanes/%: validate/tests/unit/$$(*F).c $$(UNIT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) -DLANES=$(*D) -Wno-psabi $(LDFLAGS) -o $@ \
	  $(KERNELS_OF_$(*F):%=src/backend/cpu/%.c) \
	  $(filter-out $(KERNELS_OF_$(*F):%=$(BUILD)/src/backend/cpu/%.o),$^) $(LIBRARIES) -lcmocka

# Libraries that tests preload to stand between halocg and MPI.
$(BUILD)/shims/%.so: validate/tests/support/shims/%.c
	@mkdir -p $(@D)
	$(CC) $(SOURCE_FLAGS) -std=c11 -O2 -shared -fPIC -o $@ $< -lm

lint:
	@PYTHON=$(PYTHON) CC=$(CC) validate/tests/lint

format:
	@PYTHON=$(PYTHON) validate/tests/lint --fix
