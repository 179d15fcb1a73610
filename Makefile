# docs/building.md explains the settings and targets.
VERSION := 0.3.0
BUILD ?= build
PREFIX ?= /usr/local
RANKS ?= 2
ARGS ?= -n 128

# V=1 shows the commands that compile and link.
Q := $(if $(filter 1,$(V)),,@)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDEXPANSION:

# `make setup GOAL` finds the compiler only once it is installed, so GOAL gets a make of its own.
ifneq ($(and $(filter setup,$(MAKECMDGOALS)),$(filter-out setup,$(MAKECMDGOALS))),)
.PHONY: $(MAKECMDGOALS)
setup:
	@run/setup $(filter-out setup,$(MAKECMDGOALS))
	@$(MAKE) --no-print-directory $(filter-out setup,$(MAKECMDGOALS))
$(filter-out setup,$(MAKECMDGOALS)): setup
	@:
else

# SITE=NAME takes a machine's settings from run/sites/NAME.mk.
ifdef SITE
include run/sites/$(SITE).mk
endif

# The C compiler itself if it knows MPI, as Cray's cc does; otherwise mpicc.
accepts = $(shell $(1) -E -x c /dev/null >/dev/null 2>&1 && echo yes)
ifdef MPICC
override CC := $(MPICC)
else ifneq ($(origin CC),command line)
CC := $(if $(call accepts,$(CC) -include mpi.h),$(CC),mpicc)
endif

# Cray's wrappers target the compute nodes already, and the login node may differ from them.
ifeq ($(origin ARCH_FLAGS),undefined)
NATIVE := $(if $(filter x86_64,$(shell uname -m)),-march=native,-mcpu=native)
ARCH_FLAGS := $(if $(CRAYPE_VERSION),,$(if $(call accepts,$(CC) $(NATIVE)),$(NATIVE)))
endif
CFLAGS ?= -O3 -g
OPENMP_FLAGS ?= -fopenmp
# Strict C11 would forbid fused multiply-add. Intel's compilers would reorder sums unless precise.
FMA_FLAGS := $(if $(call accepts,$(CC) -fp-model=precise),-fp-model=precise,$(if \
  $(call accepts,$(CC) -ffp-contract=fast),-ffp-contract=fast))
ifeq ($(origin WARNINGS),undefined)
WARNINGS := $(if $(call accepts,$(CC) -Wvla),-Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes)
endif
ifeq ($(WERROR),1)
override WARNINGS += -Werror
endif
# zlib, for compressed matrix files, and METIS are each used if a program can be linked with it.
links = $(shell program=$$(mktemp); echo 'int main(void) { return $(3); }' | $(CC) $(CPPFLAGS) \
  $(LDFLAGS) -include $(1) -x c - $(2) -o "$$program" >/dev/null 2>&1 && echo 1; rm -f "$$program")
ifeq ($(origin ZLIB),undefined)
ZLIB := $(call links,zlib.h,-lz,!zlibVersion())
endif
ifeq ($(origin METIS),undefined)
METIS := $(call links,metis.h,-lmetis -lm,METIS_Free(0) + (int)sizeof(char[IDXTYPEWIDTH == 32 ? 1 : -1]))
endif
SOURCE_FLAGS = -Isrc -D_GNU_SOURCE $(if $(filter 1,$(ZLIB)),-DWITH_ZLIB) \
  $(if $(filter 1,$(METIS)),-DWITH_METIS) $(CPPFLAGS)
CODE_FLAGS = -std=c11 $(CFLAGS) $(ARCH_FLAGS) $(FMA_FLAGS) $(OPENMP_FLAGS)

SOURCES := $(wildcard src/*.c src/*/*.c src/backend/cpu/*.c src/diagnose/probe/*.c) \
  src/backend/device/device_layout.c
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/build_info.o $(BUILD)/named_inputs.o
LIBRARIES = $(if $(filter 1,$(ZLIB)),-lz) $(if $(filter 1,$(METIS)),-lmetis) -lm -pthread
LINKER = $(CC)
# What the result records, and what forces a rebuild when it changes.
RECORDED_FLAGS = $(CODE_FLAGS)

linked = $(if $(filter $(1),$(OBJECTS)),$(2))
BACK_ENDS = $(strip cpu $(call linked,%.cuda.o %.emulated.o,cuda) \
  $(call linked,%.hip.o %.emulated-hip.o,hip) $(call linked,%.kokkos.o,kokkos))

# Each optional back end adds to OBJECTS, LIBRARIES and RECORDED_FLAGS, and may set LINKER.
include $(wildcard src/backend/*/build.mk)

.PHONY: all run setup install uninstall dist clean always
all: $(BUILD)/halocg

$(BUILD)/halocg: $$(OBJECTS) $(BUILD)/settings
	@echo "  LD  $@ (back ends: $(BACK_ENDS))"
	$(Q)$(LINKER) $(CFLAGS) $(OPENMP_FLAGS) $(LDFLAGS) -o $@ $(OBJECTS) $(LIBRARIES) $(LDLIBS)

$(BUILD)/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	@echo "  CC  $<"
	$(Q)$(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) $(WARNINGS) -MMD -MP -MT '$$(BUILD)/$*.o' -c -o $@ $<

$(BUILD)/settings: always
	@$(CC) -include mpi.h -E -x c /dev/null >/dev/null || { echo "halocg needs an MPI C compiler," \
	  "and '$(CC)' is not one: run 'make setup', or name yours with CC=..." >&2; exit 1; }
	@$(call write_if_changed,$(call quoted,$(CC) $(SOURCE_FLAGS) $(RECORDED_FLAGS) $(WARNINGS) \
	  $(LDFLAGS) $(LIBRARIES) $(LDLIBS)))

include src/provenance.mk

run: $(BUILD)/halocg
	@run/launch $(RANKS) $(BUILD)/halocg $(ARGS)

setup:
	@run/setup

BIN = $(DESTDIR)$(PREFIX)/bin
SHARE = $(DESTDIR)$(PREFIX)/share/halocg
TOOLS = $(addprefix validate/,check compare history project score report) run/launch run/study
# These need the source tree. The other scripts find the program through a link in SHARE/build.
NOT_INSTALLED = validate/tests run/simulate run/peers/simulated_node.c run/gpu-check.mk run/peers.mk .ruff.toml __pycache__
# A bare `make install` cannot know the settings and modules of the build, so it must not redo it.
SETTINGS += CC MPICC SITE %FLAGS LDLIBS WERROR WARNINGS ZLIB METIS CUDA% NVCC HIP% ROCM_PATH %CCL %CCL_ROOT KOKKOS%
GIVEN = $(foreach name,$(filter $(SETTINGS),$(.VARIABLES)),$(filter command,$(origin $(name))))
BUILT = $(if $(strip $(GIVEN) $(filter-out install uninstall,$(MAKECMDGOALS))),,$(wildcard $(BUILD)/halocg))
install: $(if $(BUILT),,$(BUILD)/halocg)
	@test -z "$(and $(BUILT),$(shell find src -type f -newer $(BUILT) 2>/dev/null))" || { echo "src has" \
	  "changed since $(BUILT) was built; run make again, with its settings" >&2; exit 1; }
	install -d "$(BIN)" "$(SHARE)/build"
	install -m 755 $(BUILD)/halocg "$(BIN)/halocg"
	tar -c $(NOT_INSTALLED:%=--exclude='%') README.md CONTRIBUTING.md LICENSE docs inputs run validate \
	  | tar -x --no-same-owner -C "$(SHARE)"
	@$(RELEASE) >"$(SHARE)/release"
	ln -sf ../../../bin/halocg "$(SHARE)/build/halocg"
	for tool in $(TOOLS); do ln -sf ../share/halocg/$$tool "$(BIN)/halocg-$${tool#*/}" || exit; done
	@test -n "$(DESTDIR)" || test ! -O .venv || ln -sfn "$$PWD/.venv" "$(SHARE)/.venv"
	@test -d "$(SHARE)/.venv" || python3 -c 'import matplotlib' 2>/dev/null || echo "halocg-report's" \
	  "charts need matplotlib: use 'make setup install', or 'python3 -m pip install matplotlib'"

uninstall:
	rm -rf "$(BIN)/halocg" $(foreach tool,$(notdir $(TOOLS)),"$(BIN)/halocg-$(tool)") "$(SHARE)"

ARCHIVE = $(BUILD)/halocg-$(VERSION).tar.gz
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=halocg-$(VERSION)/ -o $(ARCHIVE) \
	  --add-virtual-file=halocg-$(VERSION)/.commit:$$(git rev-parse --short=12 HEAD) HEAD

clean:
	rm -rf $(BUILD)

include $(wildcard validate/tests/*.mk validate/tests/*/*.mk run/*.mk)
-include $(OBJECTS:.o=.d)
endif
