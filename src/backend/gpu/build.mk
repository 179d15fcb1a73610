# CUDA=1, HIP=1, NCCL=1 and RCCL=1; docs/building.md explains the settings.
NVCC ?= nvcc
CUDA_ARCH ?= $(or $(FOUND_CUDA_ARCH),80 90)
NVCCFLAGS ?= -O3 -lineinfo
# nvcc is asked where it lives, once and only if needed: in NVIDIA's HPC SDK the PATH has a wrapper.
nvcc_folder = $(firstword $(shell $(NVCC) $(NVCCFLAGS) --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^.. _HERE_=//p'))
CUDA_ROOT ?= $(eval CUDA_ROOT := $(realpath $(addsuffix /..,$(nvcc_folder))))$(CUDA_ROOT)
HIPCC ?= hipcc
HIP_ARCH ?= $(or $(FOUND_HIP_ARCH),gfx90a)
HIPFLAGS ?= -O3
ROCM_PATH ?= $(abspath $(dir $(realpath $(shell command -v $(HIPCC))))..)

comma := ,
# Link against those of these folders that exist, and find them again at run time.
library_folders = $(foreach folder,$(abspath $(wildcard $(1))),-L$(folder) -Wl$(comma)-rpath$(comma)$(folder))
require_compiler = command -v $(firstword $(1)) >/dev/null || { echo "$(2) needs $(1), which is not" \
  "on the PATH; load its module, or name it with $(3)=..." >&2; exit 1; }

# A dependency file must hold for any spelling of BUILD.
DEPENDS_AS = -MT '$(patsubst $(BUILD)/%,$$(BUILD)/%,$@)'
GPU_SOURCES := $(filter-out %/nccl.cu,$(wildcard src/backend/gpu/*.cu))
GPU_WARNINGS = -Wall -Wextra $(filter -Werror,$(WARNINGS))
# NVIDIA's HPC SDK keeps cuSPARSE apart from the rest of the toolkit.
CUDA_MATH = $(wildcard $(CUDA_ROOT)/../../math_libs/$(notdir $(CUDA_ROOT)))
CUDA_LIBRARIES = $(call library_folders,$(CUDA_ROOT)/lib64 $(CUDA_ROOT)/lib $(CUDA_MATH:%=%/lib64)) \
  -lcusparse -lcudart
HIP_LIBRARIES = $(call library_folders,$(filter-out /usr/lib,$(ROCM_PATH)/lib)) -lamdhip64
# The last architecture is also kept as PTX, which later GPUs compile when they load it.
cuda_targets = $(foreach arch,$(1),-gencode arch=compute_$(arch),code=sm_$(arch)) \
  -gencode arch=compute_$(lastword $(1)),code=compute_$(lastword $(1))
CUDA_INCLUDES = $(addprefix -isystem ,$(filter-out /usr/include,$(CUDA_ROOT)/include) $(CUDA_MATH:%=%/include))

ifneq ($(filter 1,$(CUDA) $(HIP) $(KOKKOS)),)
SOURCES += src/backend/device/energy.c
LDLIBS_FOR_CXX = -lstdc++ -ldl
# The job scripts find these in the executable, and load the same versions.
TOOLCHAIN_MODULES := $(filter $(addsuffix /%,rocm cuda cudatoolkit nccl PrgEnv-gnu gcc spectrum-mpi), \
  $(subst :, ,$(LOADEDMODULES)))
RECORDED_FLAGS += $(addprefix module=,$(sort $(TOOLCHAIN_MODULES)))
endif

# The two libraries have the same symbols, so an executable can hold only one.
NCCL_FOR := $(sort $(if $(filter 1,$(NCCL)),$(if $(filter 1,$(CUDA)),CUDA,HIP)) $(if $(filter 1,$(RCCL)),HIP))
ifneq ($(NCCL_FOR),)
ifneq ($($(NCCL_FOR)),1)
$(error NCCL=1 goes with CUDA=1 or HIP=1, and RCCL=1 with HIP=1; one build cannot have both libraries)
endif
endif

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
	$(Q)HIP_PLATFORM=amd $(HIPCC) -Isrc $(HIP_INCLUDES) -DWITH_HIP -fPIC $(HIP_FLAGS) $(GPU_WARNINGS) -MMD -MP $(DEPENDS_AS) -c -o $@ $<
