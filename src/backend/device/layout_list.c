// Finds a device's layout for a -format. Every build has this, so that a dry run can plan for GPUs.
#include "backend/device/layout_list.h"

#include "layout/csr.h"
#include "layout/cusparse_sell.h"

#define DECLARE_KIND(format, kind, ...) extern const LayoutKind kind;
DEVICE_LAYOUT_LIST(DECLARE_KIND)

#define LISTED_LAYOUT(its_format, its_kind, ...) {.format = (its_format), .kind = &(its_kind)},
static const struct {
  Format format;
  const LayoutKind *kind;
} listed[] = {DEVICE_LAYOUT_LIST(LISTED_LAYOUT)};

int device_layout_place(Format format) {
  for (int place = 0; place < COUNT_OF(listed); place++) {
    if (listed[place].format == format) return place;
  }
  return NOT_LISTED;
}

const LayoutKind *device_layout_for(Format format, Tier tier, const LayoutKind *library_csr) {
  if (format == FORMAT_CSR) return tier == TIER_BASELINE ? library_csr : &csr_layout;

  const int place = device_layout_place(format);
  return place == NOT_LISTED ? NULL : listed[place].kind;
}

const LayoutKind *hip_layout_for(Format format, Tier tier) {
  return device_layout_for(format, tier, &vendor_csr_layout);
}

const LayoutKind *cuda_layout_for(Format format, Tier tier) {
  if (format == FORMAT_CUSPARSE_SELL) return &cusparse_sell_layout;
  return device_layout_for(format, tier, &vendor_csr_layout);
}
