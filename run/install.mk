# `make install`, `uninstall` and `dist`. docs/building.md says what an installation holds.
.PHONY: install uninstall dist

# A bare `make install` cannot know the settings and modules of the build, so it must not redo it.
SETTINGS += CC MPICC SITE %FLAGS LDLIBS WERROR WARNINGS ZLIB METIS METIS_LIBS \
  CUDA% NVCC HIP% ROCM_PATH %CCL %CCL_ROOT KOKKOS%
GIVEN = $(foreach name,$(filter $(SETTINGS),$(.VARIABLES)),$(filter command,$(origin $(name))))
OTHER_GOALS = $(filter-out install uninstall,$(MAKECMDGOALS))
BUILT = $(if $(strip $(GIVEN) $(OTHER_GOALS)),,$(wildcard $(BUILD)/halocg))

INSTALLER = DESTDIR="$(DESTDIR)" PREFIX="$(PREFIX)" run/install

install: $(if $(BUILT),,$(BUILD)/halocg)
	@test -z "$(and $(BUILT),$(shell find src -type f -newer $(BUILT) 2>/dev/null))" || { echo "src has" \
	  "changed since $(BUILT) was built; run make again, with its settings" >&2; exit 1; }
	@$(INSTALLER) files $(BUILD)/halocg "$$($(RELEASE))"
	@$(INSTALLER) $(if $(AFTER_SETUP),get-matplotlib,mention-matplotlib)

uninstall:
	@$(INSTALLER) remove

ARCHIVE = $(BUILD)/halocg-$(VERSION).tar.gz
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=halocg-$(VERSION)/ -o $(ARCHIVE) \
	  --add-virtual-file=halocg-$(VERSION)/.commit:$$(git rev-parse --short=12 HEAD) HEAD
