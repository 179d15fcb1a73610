# Builds the Kokkos back end: KOKKOS=1. The compiler and libraries follow from how the installation
# was configured; docs/building.md lists the settings that override them.
ifeq ($(KOKKOS),1)

# ---- The installation ----

KOKKOS_ROOT ?= /usr
KOKKOS_KERNELS_ROOT ?= $(KOKKOS_ROOT)

# $(call kokkos_header,ROOT,NAME) is the header's path, or nothing.
kokkos_header = $(firstword $(wildcard $(1)/include/$(2) $(1)/include/kokkos/$(2) $(1)/include/trilinos/$(2)))
KOKKOS_CONFIGS := $(call kokkos_header,$(KOKKOS_ROOT),KokkosCore_config.h) \
  $(call kokkos_header,$(KOKKOS_KERNELS_ROOT),KokkosKernels_config.h)
ifneq ($(words $(KOKKOS_CONFIGS)),2)
$(error KOKKOS=1 needs Kokkos under $(KOKKOS_ROOT) and Kokkos Kernels under $(KOKKOS_KERNELS_ROOT); \
  name their installations with KOKKOS_ROOT=... and KOKKOS_KERNELS_ROOT=...)
endif

# The macros that the two configuration headers define. In sed, a dot stands for the hash sign.
KOKKOS_DEFINES := $(shell sed -n 's/^.define *\(KOKKOS[A-Z0-9_]*\).*/\1/p' $(KOKKOS_CONFIGS))
KOKKOS_VERSION := $(shell sed -n 's/^.define KOKKOS_VERSION //p' $(KOKKOS_CONFIGS))
kokkos_has = $(filter $(1),$(KOKKOS_DEFINES))

# The number of the architecture, if it is in one of these families: 90a for AMD_GFX90A.
kokkos_arch_in = $(firstword $(shell echo $(KOKKOS_DEFINES) | grep -Eo 'KOKKOS_ARCH_($(1))[0-9]+A?' | \
  sed 's/^[A-Z_]*//' | tr A a))
kokkos_arch = $(or $(call kokkos_arch_in,$(1)),$(error Kokkos $(KOKKOS_VERSION) under $(KOKKOS_ROOT) \
  names no GPU architecture that halocg knows; give the compiler's flags in KOKKOS_CXXFLAGS=...))

# ---- The compiler, by execution space ----

KOKKOS_STANDARD := -std=c++$(if $(call kokkos_has,KOKKOS_ENABLE_CXX2%),20,17)
KOKKOS_OPENMP := $(if $(call kokkos_has,KOKKOS_ENABLE_OPENMP),$(OPENMP_FLAGS))
KOKKOS_WARNINGS = $(GPU_WARNINGS)

ifneq ($(call kokkos_has,KOKKOS_ENABLE_CUDA),)
KOKKOS_CXX ?= $(NVCC) -x cu
KOKKOS_CXXFLAGS ?= $(KOKKOS_STANDARD) $(NVCCFLAGS) --extended-lambda --expt-relaxed-constexpr \
  -arch=sm_$(call kokkos_arch,VOLTA|TURING|AMPERE|ADA|HOPPER|BLACKWELL) $(KOKKOS_OPENMP:%=-Xcompiler %)
KOKKOS_WARNINGS = $(CUDA_INCLUDES) $(addprefix -Xcompiler ,$(GPU_WARNINGS))
KOKKOS_DEVICE_LIBRARIES = $(CUDA_LIBRARIES) -L$(CUDA_ROOT)/lib64/stubs -L$(CUDA_ROOT)/lib/stubs -lcuda

else ifneq ($(call kokkos_has,KOKKOS_ENABLE_HIP),)
KOKKOS_CXX ?= $(HIPCC)
# Before 4.2, Kokkos names AMD's architectures only as VEGA and NAVI.
KOKKOS_CXXFLAGS ?= $(KOKKOS_STANDARD) $(HIPFLAGS) -fPIC -fno-gpu-rdc $(KOKKOS_OPENMP) \
  --offload-arch=gfx$(call kokkos_arch,AMD_GFX|VEGA|NAVI)
# hipcc's OpenMP code calls LLVM's runtime, which MPI's compiler may not link. That runtime serves
# GCC's code too, so the program still has one pool of threads.
LLVM_OPENMP = $(call library_folders,$(shell $(KOKKOS_CXX) -print-resource-dir 2>/dev/null)/../..) -lomp
KOKKOS_DEVICE_LIBRARIES = $(HIP_LIBRARIES) $(if $(KOKKOS_OPENMP),$(LLVM_OPENMP))

else ifneq ($(call kokkos_has,KOKKOS_ENABLE_SYCL),)
# The flags are those that Kokkos's own build passes on. MPI's compiler links, so it must wrap icx.
KOKKOS_SYCL = -fsycl -fno-sycl-id-queries-fit-in-int \
  $(if $(call kokkos_has,KOKKOS_ARCH_INTEL_PVC),-fsycl-targets=spir64_gen -Xsycl-target-backend "-device 12.60.7")
KOKKOS_CXX ?= icpx
KOKKOS_CXXFLAGS ?= $(KOKKOS_STANDARD) $(CFLAGS) -fp-model=precise $(KOKKOS_SYCL) $(KOKKOS_OPENMP) \
  $(if $(call kokkos_has,KOKKOS_IMPL_SYCL_DEVICE_GLOBAL_SUPPORTED),-DDESUL_SYCL_DEVICE_GLOBAL_SUPPORTED)
KOKKOS_DEVICE_LIBRARIES = $(KOKKOS_SYCL)

else # on the host
KOKKOS_CXX ?= $(CXX)
KOKKOS_CXXFLAGS ?= $(KOKKOS_STANDARD) $(CFLAGS) $(ARCH_FLAGS) $(KOKKOS_OPENMP)
endif

# ---- The libraries ----

kokkos_folders = $(foreach root,$(sort $(1)),$(root)/lib64 $(root)/lib $(root)/lib/*-linux-gnu)
KOKKOS_ROOTS := $(KOKKOS_ROOT) $(KOKKOS_KERNELS_ROOT)

# Debian ships Kokkos as part of Trilinos, and puts that name before some of the libraries' or all.
trilinos_library = $(wildcard $(addsuffix /libtrilinos_$(1).so,$(call kokkos_folders,$(KOKKOS_ROOTS))))
kokkos_library = -l$(if $(call trilinos_library,$(1)),trilinos_)$(1)

# The vendors' libraries that Kokkos Kernels calls: ..._TPL_CUSPARSE becomes -lcusparse.
KOKKOS_TPLS := $(call kokkos_has,KOKKOSKERNELS_ENABLE_TPL_CU% KOKKOSKERNELS_ENABLE_TPL_ROC%)
KOKKOS_TPL_LIBRARIES = $(shell echo $(KOKKOS_TPLS:KOKKOSKERNELS_ENABLE_TPL_%=-l%) | tr A-Z a-z)

KOKKOS_LIBS ?= $(call library_folders,$(call kokkos_folders,$(filter-out /usr,$(KOKKOS_ROOTS)))) \
  $(foreach name,kokkoskernels kokkoscontainers kokkoscore,$(call kokkos_library,$(name))) \
  $(KOKKOS_DEVICE_LIBRARIES) \
  $(KOKKOS_TPL_LIBRARIES) $(if $(call kokkos_has,KOKKOS_ENABLE_HWLOC),-lhwloc)

# ---- The build ----

OBJECTS += $(patsubst %.cpp,$(BUILD)/%.kokkos.o,$(wildcard src/backend/kokkos/*.cpp))
LIBRARIES += $(KOKKOS_LIBS) $(LDLIBS_FOR_CXX)
RECORDED_FLAGS += | Kokkos $(KOKKOS_VERSION) $(notdir $(KOKKOS_CXX)) $(KOKKOS_CXXFLAGS)

KOKKOS_INCLUDES = $(addprefix -isystem ,$(filter-out /usr/include/,$(sort $(dir $(KOKKOS_CONFIGS)))))

$(BUILD)/%.kokkos.o: %.cpp $(BUILD)/settings
	@mkdir -p $(@D)
	@echo "  CXX  $<"
	$(Q)$(KOKKOS_CXX) -Isrc $(KOKKOS_INCLUDES) $(KOKKOS_CXXFLAGS) $(KOKKOS_WARNINGS) \
	  -MMD -MP $(DEPENDS_AS) -c -o $@ $<
endif
