# EMULATED=1 compiles the CUDA and HIP back ends with the host's compiler against the runtime in this
# folder. It is for the tests alone.
ifeq ($(EMULATED),1)
EMULATOR := validate/tests/support/emulator
DEVICE_SOURCES := $(wildcard src/backend/gpu/*.cu)
SOURCES += src/backend/device/energy.c
OBJECTS += $(patsubst %,$(BUILD)/%.emulated.o,$(DEVICE_SOURCES) $(wildcard $(EMULATOR)/*.cpp)) \
  $(DEVICE_SOURCES:%=$(BUILD)/%.emulated-hip.o)
LIBRARIES += -lstdc++ -ldl -Wl,--wrap=clock_gettime
# The emulator tells waits apart by their callers, which must therefore stay on the stack.
override CFLAGS += -g1 -fno-optimize-sibling-calls
NOT_BORROWED := $(shell grep -lE -e '->(order|wait|wait_for_mark)\>|bench/timer\.h' $(SOURCES))

define compile_emulated
@mkdir -p $(@D)
@echo "  CXX  $<"
$(Q)$(CC) -x c++ -std=gnu++17 $(CFLAGS) $(1) -Isrc -I$(EMULATOR)/include -DWITH_NCCL -DOMPI_SKIP_MPICXX \
  -DMPICH_SKIP_MPICXX $(GPU_WARNINGS) -Wno-unknown-pragmas -MMD -MP $(DEPENDS_AS) -c -o $@ $<
endef

$(BUILD)/%.emulated.o: % $(BUILD)/settings
	$(call compile_emulated)

# Few tests run these, so a quick build matters more than their speed.
$(BUILD)/%.emulated-hip.o: % $(BUILD)/hip_names.h $(BUILD)/settings
	$(call compile_emulated,-O0 -g0 -DWITH_HIP -I$(BUILD))

$(BUILD)/hip_names.h: $(EMULATOR)/include/cuda_runtime.h $(EMULATOR)/include/cusparse.h
	@mkdir -p $(@D)
	@grep -Eho '\<(cuda|cusparse|CUDA_|CUSPARSE_)[A-Z]\w*' $^ | sort -u | \
	  sed -E 's/.*/& &/; s/^cuda|^cu/hip/; s/^CUDA|^CU/HIP/; s/^/#define /' >$@
endif
