# What the executable says about its own origin: the hashes of its sources, and the named inputs that
# it carries. The Makefile includes this file. To hash a tree without trusting its Makefile, run
#   make -f src/provenance.mk source-hash frozen-hash

.PHONY: source-hash frozen-hash release

# A line of the list is a path or a pattern, a comment, or ! and a pattern to leave out.
FROZEN_PATHS = $(shell grep '^[^!$(number_sign)]' src/frozen.list)
FROZEN_EXCEPTIONS = $(shell sed -n "s/^!\(.*\)/! -path '\1'/p" src/frozen.list)
FROZEN = $(FROZEN_PATHS) $(FROZEN_EXCEPTIONS)
# Versions of make disagree on how to write this inside a function.
number_sign := \#

hash_of = find -L $(1) -type f | LC_ALL=C sort | xargs -d '\n' sha256sum | sha256sum | cut -c-16
SOURCE_HASH = $(call hash_of,Makefile src inputs/*.opts)
FROZEN_HASH = $(call hash_of,$(FROZEN))

# What score holds the bids to.
RELEASE = echo $(VERSION) $$($(SOURCE_HASH)) $$($(FROZEN_HASH))

source-hash:
	@$(SOURCE_HASH)

frozen-hash:
	@$(FROZEN_HASH)

release:
	@$(RELEASE)

quoted = '$(subst ','\'',$(1))'
c_string = $(call quoted,"$(subst ",\",$(subst \,\\,$(strip $(1))))")
write_if_changed = mkdir -p $(@D) && printf '%s\n' $(1) >$@.new && \
  { cmp -s $@.new $@ && rm $@.new || mv $@.new $@; }

# An archive from `make dist` carries its commit in a file.
COMMIT = $(or $(shell cat .commit 2>/dev/null || { test -e .git && \
  git describe --always --dirty --abbrev=12 --exclude='*'; } 2>/dev/null),unknown)

BUILD_INFO = '\#include "report/build_info.h"' 'const BuildInfo build_info = {' \
  $(call c_string,$(VERSION)), \
  $(call c_string,$(COMMIT)), \
  $(call c_string,$(shell $(SOURCE_HASH))), \
  $(call c_string,$(shell $(FROZEN_HASH))), \
  $(call c_string,$(shell $(CC) --version 2>&1 | grep -m1 .)), \
  $(call c_string,$(RECORDED_FLAGS)) '};'

# The frozen hash would vouch for nothing if a build could link another file in a frozen one's place.
FROZEN_SOURCES = $(shell find -L $(FROZEN) -name '*.c')
LEFT_OUT = $(filter-out $(OBJECTS:$(BUILD)/%.o=%.c),$(FROZEN_SOURCES))

$(BUILD)/build_info.c: always
	$(if $(LEFT_OUT),$(error this build leaves out $(LEFT_OUT), which src/frozen.list names))
	@$(call write_if_changed,$(BUILD_INFO))

# Each line of each input becomes a C string.
$(BUILD)/named_inputs.c: inputs $(wildcard inputs/*.opts)
	@mkdir -p $(@D)
	@{ \
	  echo '#include "options/named_inputs.h"'; \
	  echo 'const NamedInput named_inputs[] = {'; \
	  for file in inputs/*.opts; do \
	    echo "{\"$${file#*/}\", \"\""; \
	    sed 's/\r//; s/["\\?]/\\&/g; s/.*/"&\\n"/' "$$file"; \
	    echo '},'; \
	  done; \
	  echo '{0}};'; \
	} >$@

$(BUILD)/build_info.o $(BUILD)/named_inputs.o: %.o: %.c $(BUILD)/settings
	$(Q)$(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) -c -o $@ $<
