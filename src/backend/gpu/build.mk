# Builds the CUDA and HIP back ends from the same sources: CUDA=1, HIP=1, NCCL=1 and RCCL=1.
# docs/building.md explains the settings. The Kokkos back end and the tests' emulator use some of
# these variables too.

# ---- For every device ----

GPU_SOURCES := $(filter-out %/nccl.cu,$(wildcard src/backend/gpu/*.cu))
GPU_WARNINGS = -Wall -Wextra $(filter -Werror,$(WARNINGS))

# A dependency file must hold for any spelling of BUILD.
DEPENDS_AS = -MT '$(patsubst $(BUILD)/%,$$(BUILD)/%,$@)'

# $(call library_folders,FOLDERS) links against those that exist, and finds them again at run time.
comma := ,
library_folders = $(foreach folder,$(abspath $(wildcard $(1))),-L$(folder) -Wl$(comma)-rpath$(comma)$(folder))

# $(call require_compiler,COMMAND,SETTING THAT NEEDS IT,VARIABLE THAT NAMES IT)
require_compiler = command -v $(firstword $(1)) >/dev/null || { echo "$(2) needs $(1), which is not" \
  "on the PATH; load its module, or name it with $(3)=..." >&2; exit 1; }

ifneq ($(filter 1,$(CUDA) $(HIP) $(KOKKOS)),)
SOURCES += src/backend/device/energy.c
LDLIBS_FOR_CXX = -lstdc++ -ldl
endif

# NCCL_FOR is the back end that gets NCCL or RCCL: CUDA, HIP or none. The two libraries have the
# same symbols, so an executable can hold only one.
NCCL_FOR :=
ifeq ($(NCCL),1)
NCCL_FOR += $(if $(filter 1,$(CUDA)),CUDA,HIP)
endif
ifeq ($(RCCL),1)
NCCL_FOR += HIP
endif
NCCL_FOR := $(sort $(NCCL_FOR))

# That back end must be built. "CUDA HIP" names no variable, so asking for both fails here too.
ifneq ($(NCCL_FOR),)
ifneq ($($(NCCL_FOR)),1)
$(error NCCL=1 goes with CUDA=1 or HIP=1, and RCCL=1 with HIP=1; one build cannot have both libraries)
endif
endif

# ---- CUDA ----

NVCC ?= nvcc
CUDA_ARCH ?= $(or $(FOUND_CUDA_ARCH),80 90)
NVCCFLAGS ?= -O3 -lineinfo

# nvcc is asked where it lives, because in NVIDIA's HPC SDK the PATH has a wrapper. The eval keeps
# the answer, so it is asked once, and only if CUDA_ROOT is used.
nvcc_folder = $(firstword $(shell $(NVCC) $(NVCCFLAGS) --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^.. _HERE_=//p'))
CUDA_ROOT ?= $(eval CUDA_ROOT := $(realpath $(addsuffix /..,$(nvcc_folder))))$(CUDA_ROOT)

# NVIDIA's HPC SDK keeps cuSPARSE apart from the rest of the toolkit.
CUDA_MATH = $(wildcard $(CUDA_ROOT)/../../math_libs/$(notdir $(CUDA_ROOT)))
CUDA_INCLUDES = $(addprefix -isystem ,$(filter-out /usr/include,$(CUDA_ROOT)/include) $(CUDA_MATH:%=%/include))
CUDA_LIBRARIES = $(call library_folders,$(CUDA_ROOT)/lib64 $(CUDA_ROOT)/lib $(CUDA_MATH:%=%/lib64)) \
  -lcusparse -lcudart

# The last architecture is also kept as PTX, which later GPUs compile when they load it.
cuda_targets = $(foreach arch,$(1),-gencode arch=compute_$(arch),code=sm_$(arch)) \
  -gencode arch=compute_$(lastword $(1)),code=compute_$(lastword $(1))

ifeq ($(CUDA),1)
CUDA_FLAGS = -std=c++17 $(NVCCFLAGS) $(call cuda_targets,$(CUDA_ARCH:sm_%=%))
OBJECTS += $(GPU_SOURCES:%.cu=$(BUILD)/%.cuda.o)
LIBRARIES += $(CUDA_LIBRARIES) $(LDLIBS_FOR_CXX)
RECORDED_FLAGS += | $(notdir $(NVCC)) $(CUDA_FLAGS)

ifeq ($(NCCL_FOR),CUDA)
NCCL_ROOT ?= $(or $(NCCL_HOME),$(NCCL_DIR))
CUDA_FLAGS += -DWITH_NCCL
CUDA_INCLUDES += $(NCCL_ROOT:%=-isystem %/include)
OBJECTS += $(BUILD)/src/backend/gpu/nccl.cuda.o
LIBRARIES += $(call library_folders,$(NCCL_ROOT:%=%/lib)) -lnccl
endif
endif

$(BUILD)/%.cuda.o: %.cu $(BUILD)/settings
	@$(call require_compiler,$(NVCC),CUDA=1,NVCC)
	@mkdir -p $(@D)
	@echo "  NVCC  $<"
	$(Q)$(NVCC) -Isrc $(CUDA_INCLUDES) $(CUDA_FLAGS) $(addprefix -Xcompiler ,$(GPU_WARNINGS)) \
	  $(if $(filter -Werror,$(WARNINGS)),-Werror all-warnings) -MMD -MP $(DEPENDS_AS) -c -o $@ $<

# ---- HIP ----

HIPCC ?= hipcc
HIP_ARCH ?= $(or $(FOUND_HIP_ARCH),gfx90a)
HIPFLAGS ?= -O3

# The folder above the one that holds hipcc.
ROCM_PATH ?= $(abspath $(dir $(realpath $(shell command -v $(HIPCC))))..)
HIP_LIBRARIES = $(call library_folders,$(filter-out /usr/lib,$(ROCM_PATH)/lib)) -lamdhip64

ifeq ($(HIP),1)
HIP_FLAGS = -std=c++17 $(HIPFLAGS) $(HIP_ARCH:%=--offload-arch=%)
OBJECTS += $(GPU_SOURCES:%.cu=$(BUILD)/%.hip.o)
LIBRARIES += $(HIP_LIBRARIES) -lhipsparse $(LDLIBS_FOR_CXX)
RECORDED_FLAGS += | $(notdir $(HIPCC)) $(HIP_FLAGS)

ifeq ($(NCCL_FOR),HIP)
HIP_FLAGS += -DWITH_NCCL
HIP_INCLUDES = $(RCCL_ROOT:%=-isystem %/include)
OBJECTS += $(BUILD)/src/backend/gpu/nccl.hip.o
LIBRARIES += $(call library_folders,$(RCCL_ROOT:%=%/lib)) -lrccl
endif
endif

$(BUILD)/%.hip.o: %.cu $(BUILD)/settings
	@$(call require_compiler,$(HIPCC),HIP=1,HIPCC)
	@mkdir -p $(@D)
	@echo "  HIPCC  $<"
	$(Q)HIP_PLATFORM=amd $(HIPCC) -Isrc $(HIP_INCLUDES) -DWITH_HIP -fPIC $(HIP_FLAGS) $(GPU_WARNINGS) \
	  -MMD -MP $(DEPENDS_AS) -c -o $@ $<
