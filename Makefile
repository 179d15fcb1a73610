# Builds halocg. docs/building.md explains the settings and targets.

VERSION := 0.4.0
BUILD ?= build
PREFIX ?= /usr/local

# For `make run`.
RANKS ?= 2
ARGS ?= -n 128

# V=1 shows the commands that compile and link.
Q := $(if $(filter 1,$(V)),,@)

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
# Trying the built-in rules on each source and header would slow every make.
.SUFFIXES:
# A prerequisite written $$(OBJECTS) is read last, when every included file has added to it.
.SECONDEXPANSION:

# `make setup GOAL` finds the compiler only once it is installed, so GOAL gets a make of its own.
GOALS_BESIDE_SETUP := $(filter-out setup,$(MAKECMDGOALS))
ifneq ($(and $(filter setup,$(MAKECMDGOALS)),$(GOALS_BESIDE_SETUP)),)

.PHONY: $(MAKECMDGOALS)
setup:
	@run/setup $(GOALS_BESIDE_SETUP)
	@$(MAKE) --no-print-directory AFTER_SETUP=1 $(GOALS_BESIDE_SETUP)

$(GOALS_BESIDE_SETUP): setup
	@:

else # every other use of make, down to the end of this file

# SITE=NAME takes a machine's settings from run/sites/NAME.mk.
ifdef SITE
include run/sites/$(SITE).mk
endif

# ---- The compiler and its flags

# $(call accepts,COMMAND) is "yes" if that compiler, with those flags, takes an empty file.
accepts = $(shell $(1) -E -x c /dev/null >/dev/null 2>&1 && echo yes)

# $(call if_accepted,FLAG) is the flag if the compiler knows it, and otherwise empty.
if_accepted = $(if $(call accepts,$(CC) $(1)),$(1))

# The C compiler itself if it knows MPI, as Cray's cc does; otherwise mpicc.
ifdef MPICC
override CC := $(MPICC)
else ifneq ($(origin CC),command line)
CC := $(if $(call accepts,$(CC) -include mpi.h),$(CC),mpicc)
endif

# Cray's wrappers target the compute nodes already, and the login node may differ from them.
ifeq ($(origin ARCH_FLAGS),undefined)
NATIVE := $(if $(filter x86_64,$(shell uname -m)),-march=native,-mcpu=native)
ARCH_FLAGS := $(if $(CRAYPE_VERSION),,$(call if_accepted,$(NATIVE)))
endif

CFLAGS ?= -O3 -g
OPENMP_FLAGS ?= -fopenmp

# Strict C11 would forbid fused multiply-add. Intel's compilers would reorder sums unless precise.
FMA_FLAGS := $(or $(call if_accepted,-fp-model=precise),$(call if_accepted,-ffp-contract=fast))

ifeq ($(origin WARNINGS),undefined)
WARNINGS := $(if $(call accepts,$(CC) -Wvla),-Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes)
endif
ifeq ($(WERROR),1)
override WARNINGS += -Werror
endif

# ---- Optional libraries, each used if a program can be linked with it

# $(call links,HEADER,LIBRARIES,EXPRESSION) is 1 if a program that returns the expression links.
links = $(shell program=$$(mktemp); echo 'int main(void) { return $(3); }' | $(CC) $(CPPFLAGS) \
  $(LDFLAGS) -include $(1) -x c - $(2) -o "$$program" >/dev/null 2>&1 && echo 1; rm -f "$$program")

# zlib reads compressed matrix files.
ifeq ($(origin ZLIB),undefined)
ZLIB := $(call links,zlib.h,-lz,!zlibVersion())
endif

# METIS 5.2 no longer contains GKlib, its authors' library of utilities.
metis_links = $(if $(call links,metis.h,$(1) -lm,METIS_SetDefaultOptions(0)),$(1))
ifneq ($(METIS),0)
ifeq ($(origin METIS_LIBS),undefined)
METIS_LIBS := $(or $(call metis_links,-lmetis),$(call metis_links,-lmetis -lGKlib))
endif
METIS ?= $(if $(METIS_LIBS),1)
endif

# ---- What is built

SOURCE_FLAGS = -Isrc -D_GNU_SOURCE $(if $(filter 1,$(ZLIB)),-DWITH_ZLIB) \
  $(if $(filter 1,$(METIS)),-DWITH_METIS) $(CPPFLAGS)
CODE_FLAGS = -std=c11 $(CFLAGS) $(ARCH_FLAGS) $(FMA_FLAGS) $(OPENMP_FLAGS)

# Planning for a device needs its layouts, so every build has the C files of device/.
SOURCES := $(wildcard src/*.c src/*/*.c src/backend/cpu/*.c) \
  $(filter-out %/energy.c,$(wildcard src/backend/device/*.c))
OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/build_info.o $(BUILD)/named_inputs.o
LIBRARIES = $(if $(filter 1,$(ZLIB)),-lz) $(if $(filter 1,$(METIS)),$(METIS_LIBS)) -lm -lrt -pthread
LINKER = $(CC)

# The job scripts find these modules in the executable, and load the same versions.
RECORDED_MODULES := $(filter PrgEnv-% $(addsuffix /%,cpe gcc gcc-native cce amd cray-mpich \
  spectrum-mpi rocm cuda cudatoolkit nccl),$(subst :, ,$(LOADEDMODULES)))

# What the result records, and what forces a rebuild when it changes.
RECORDED_FLAGS = $(strip $(CODE_FLAGS) $(addprefix module=,$(sort $(RECORDED_MODULES))))

# $(call linked,PATTERNS,NAME) is the name if any object matches a pattern.
linked = $(if $(filter $(1),$(OBJECTS)),$(2))
BACK_ENDS = $(strip cpu $(call linked,%.cuda.o %.emulated.o,cuda) \
  $(call linked,%.hip.o %.emulated-hip.o,hip) $(call linked,%.kokkos.o,kokkos))

# Each optional back end adds to OBJECTS, LIBRARIES and RECORDED_FLAGS, and may set LINKER.
include $(wildcard src/backend/*/build.mk)

# ---- Rules

.PHONY: all run setup clean always
all: $(BUILD)/halocg

$(BUILD)/halocg: $$(OBJECTS) $(BUILD)/settings
	@echo "  LD  $@ (back ends: $(BACK_ENDS))"
	$(Q)$(LINKER) $(CFLAGS) $(OPENMP_FLAGS) $(LDFLAGS) -o $@ $(OBJECTS) $(LIBRARIES) $(LDLIBS)

# -MT leaves $(BUILD) unexpanded in the list of headers, which then holds however it is spelled.
$(BUILD)/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	@echo "  CC  $<"
	$(Q)$(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) $(WARNINGS) -MMD -MP -MT '$$(BUILD)/$*.o' -c -o $@ $<

# Every object depends on this file, which is rewritten only when a setting has changed.
$(BUILD)/settings: always
	@$(CC) -include mpi.h -E -x c /dev/null >/dev/null || { echo "halocg needs an MPI C compiler," \
	  "and '$(CC)' is not one: run 'make setup', or name yours with CC=..." >&2; exit 1; }
	@test "$(METIS)" != 1 || test -n "$(METIS_LIBS)" || { echo "METIS=1, but no program links with" \
	  "METIS: name its folders, and GKlib's, in CPPFLAGS=-I... and LDFLAGS=-L..." >&2; exit 1; }
	@$(call write_if_changed,$(call quoted,$(CC) $(SOURCE_FLAGS) $(RECORDED_FLAGS) $(WARNINGS) \
	  $(LDFLAGS) $(LIBRARIES) $(LDLIBS)))

include src/provenance.mk

run: $(BUILD)/halocg
	@run/launch $(RANKS) $(BUILD)/halocg $(ARGS)

setup:
	@run/setup

clean:
	rm -rf $(BUILD)

# The targets that test, install and measure.
include $(wildcard validate/tests/*.mk validate/tests/*/*.mk run/*.mk)

# The headers that each object was built from.
-include $(OBJECTS:.o=.d)

endif
