# Optional tests. Those of builds need a site's toolchains but no GPU. CONTRIBUTING.md lists the
# variables that name those; they reach the tests through the environment.
.PHONY: device-test rocm-test
device-test:
	@HALOCG_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q -ra validate/tests/backend/optional_devices.py

# For a machine that has ROCm 6 or later with RCCL, in HIPCC, ROCM_PATH and RCCL_ROOT.
rocm-test:
	@HALOCG_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q validate/tests/backend/optional_rocm.py

# The nightly watch through failures, losses and recovery, under a Slurm of four nodes. It needs root.
.PHONY: nightly-test
nightly-test: $(BUILD)/halocg
	@HALOCG_WHOLE_WALK=1 HALOCG_BUILD=$(abspath $(BUILD)) $(PYTHON) -m pytest -q -rP \
	  validate/tests/nightly/test_under_slurm.py
