// The distributed product: begin the scatter, multiply by the diagonal block, end the scatter,
// multiply-add the off-diagonal block.
#include "backend/vector.h"
#include "matrix/operator.h"

typedef struct {
  Halo *halo;
  Reduction *reduction;
} InFlight;

static bool poll(void *context) {
  const InFlight *in_flight = context;
  const bool exchanging = in_flight->halo && halo_poll(in_flight->halo);
  const bool reducing = in_flight->reduction && reduction_poll(in_flight->reduction);
  return exchanging || reducing;
}

static void count_block(const OperatorBlock *block) {
  work_add(WORK_FLOPS, 2 * (double)block->nonzeros);
  work_add(WORK_BYTES, block->moved_bytes);
}

static RowOutput output_of(const Product *product, bool add) {
  return (RowOutput){product->y, product->sums ? product->x : NULL, product->z, product->diagonal,
                     .add = add};
}

// What the sweep carries beside the product. It finds x and y in cache, and z too after an update.
static void count_passengers(const Operator *op, const Product *product, const ProductCall *call) {
  if (!product->sums) return;
  const KernelCall sums = sums_after_product(call, op->rows);
  kernel_count_work(&sums);
  if (product->direction) kernel_count_work(product->direction);
  const bool shares_diagonal = product->diagonal && product->diagonal == op->main_diagonal;
  const int in_cache = (product->z ? 3 : 2) + (product->direction ? 2 : 0) + shares_diagonal;
  work_add(WORK_BYTES, -8.0 * in_cache * op->rows);
}

static void multiply_diagonal(const Operator *op, const Product *product, Halo *exchanging) {
  const EventId event = product->direction ? EVENT_CG_DIRECTION_MULT
                        : product->sums    ? EVENT_MULT_DIAG_DOT
                                           : EVENT_MULT_DIAG;
  InFlight in_flight = {exchanging, product->pending};
  const ProductCall call = {.matrix = op->diagonal.matrix,
                            .x = product->x,
                            .output = output_of(product, false),
                            .sums = product->sums,
                            .live = product->live,
                            .direction = product->direction,
                            .poll = poll,
                            .poll_context = &in_flight};
  event_begin(event);
  op->backend->multiply(&call);
  count_block(&op->diagonal);
  count_passengers(op, product, &call);
  event_end(event);
  if (product->pending) reduction_start(product->pending);
}

static void add_off_diagonal(const Operator *op, const Product *product, const double *ghosts) {
  // An idle rank asks too, so that all ranks' traces keep in step.
  const HaloHashCall halo_hash = halo_hash_call(op->halo, product->live);
  if (!op->off_diagonal.matrix) return;

  event_begin(EVENT_MULT_OFF_DIAG);
  op->backend->multiply(&(ProductCall){.matrix = op->off_diagonal.matrix,
                                       .x = ghosts,
                                       .output = output_of(product, true),
                                       .sums = product->sums,
                                       .live = product->live,
                                       .halo_hash = halo_hash});
  count_block(&op->off_diagonal);
  event_end(EVENT_MULT_OFF_DIAG);
}

static void begin_scatter(const Operator *op, const Product *product, bool start) {
  event_begin(EVENT_SCATTER_BEGIN);
  halo_post(op->halo, product->x, product->direction);
  if (start) halo_start(op->halo);
  event_end(EVENT_SCATTER_BEGIN);
}

static const double *end_scatter(const Operator *op) {
  event_begin(EVENT_SCATTER_END);
  const double *ghosts = halo_finish(op->halo);
  event_end(EVENT_SCATTER_END);
  return ghosts;
}

IMPLEMENTS(OVERLAP_LIST, OVERLAP_SCATTER_FIRST, OVERLAP_MULT_FIRST, OVERLAP_OFF);

void operator_multiply(const Operator *op, const Product *requested) {
  Product product = *requested;
  if (product.direction && !op->backend->fuses_direction) {
    kernel_run(op->backend, product.direction);
    product.direction = NULL;
  }
  log_sync_barrier(op->backend, op->log_sync);
  event_begin(EVENT_MAT_MULT);
  const double *ghosts = NULL;
  switch (op->overlap) {
  case OVERLAP_SCATTER_FIRST:
    begin_scatter(op, &product, true);
    multiply_diagonal(op, &product, op->halo);
    ghosts = end_scatter(op);
    break;
  case OVERLAP_MULT_FIRST: // a device multiplies while the host waits for the pack and sends
    begin_scatter(op, &product, false);
    multiply_diagonal(op, &product, NULL);
    event_resume(EVENT_SCATTER_BEGIN);
    halo_start(op->halo);
    event_end(EVENT_SCATTER_BEGIN);
    ghosts = end_scatter(op);
    break;
  case OVERLAP_OFF:
    begin_scatter(op, &product, true);
    ghosts = end_scatter(op);
    multiply_diagonal(op, &product, NULL);
    break;
  }
  add_off_diagonal(op, &product, ghosts);
  event_end(EVENT_MAT_MULT);
}

void operator_exchange_only(const Operator *op, const Product *product) {
  begin_scatter(op, product, true);
  end_scatter(op);
}

void operator_compute_only(const Operator *op, const Product *product) {
  multiply_diagonal(op, product, NULL);
  add_off_diagonal(op, product, halo_ghosts(op->halo));
}
