// The distributed product. A rank's rows are split by who owns the column:
//
//   y = A_diagonal x + A_off_diagonal ghosts
//
// The ghosts are other ranks' values of x. They travel, in the halo exchange that PETSc calls the
// scatter, while the diagonal block is multiplied. operator_multiply has the order of the steps.
#include "backend/vector.h"
#include "matrix/operator.h"

// The communication that goes on during the diagonal product. Either may be NULL.
typedef struct {
  Halo *halo;
  Reduction *reduction;
} InFlight;

// Lets MPI move the messages, and returns whether any is still under way.
static bool keep_moving(void *context) {
  const InFlight *in_flight = context;
  const bool exchanging = in_flight->halo && halo_poll(in_flight->halo);
  const bool reducing = in_flight->reduction && reduction_poll(in_flight->reduction);
  return exchanging || reducing;
}

static void count_work(const MatrixCost *cost) {
  work_add(WORK_FLOPS, 2 * (double)cost->nonzeros);
  work_add(WORK_BYTES, cost->moved_bytes);
}

// Counts the vector work that the sweep carries beside the product, as if each kernel ran alone,
// and then takes off the vectors that it finds in cache.
static void count_fused_work(const Operator *op, const Product *product, const ProductCall *call) {
  const KernelCall sums = sums_after_product(call, op->rows);
  kernel_count_work(&sums);
  int vectors_in_cache = 2;              // the sums read x and y
  if (product->z) vectors_in_cache += 1; // and write y again, divided by the diagonal

  if (product->direction) {
    kernel_count_work(product->direction);
    vectors_in_cache += 2; // it leaves x for the product, and z for the sums
  }
  if (product->diagonal && product->diagonal == op->main_diagonal) vectors_in_cache += 1;

  work_add(WORK_BYTES, -(double)sizeof(double) * vectors_in_cache * op->rows);
}

static RowOutput output_of(const Product *product) {
  return (RowOutput){.y = product->y,
                     .p = product->sums ? product->x : NULL,
                     .z = product->z,
                     .diagonal = product->diagonal};
}

static EventId diagonal_event(const Product *product) {
  if (product->direction) return EVENT_CG_DIRECTION_MULT;
  if (product->sums) return EVENT_MULT_DIAG_DOT;
  return EVENT_MULT_DIAG;
}

// Where the halo is while the diagonal block is multiplied.
typedef enum { HALO_UNSENT, HALO_UNDER_WAY, HALO_ARRIVED } HaloState;

// y = A_diagonal x
static void multiply_diagonal(const Operator *op, const Product *product, HaloState halo) {
  InFlight in_flight = {.halo = halo == HALO_UNDER_WAY ? op->halo : NULL,
                        .reduction = product->pending};

  const bool may_add_early = op->tier == TIER_TUNED && halo != HALO_UNSENT;
  const EarlyAdding early = {.matrix = may_add_early ? op->off_diagonal : NULL,
                             .ghosts = halo_ghosts(op->halo),
                             .event = diagonal_event(product)};
  const ProductCall call = {.x = product->x,
                            .output = output_of(product),
                            .sums = product->sums,
                            .live = product->live,
                            .direction = product->direction,
                            .poll = keep_moving,
                            .poll_context = &in_flight,
                            .early = early};

  event_begin(diagonal_event(product));
  op->backend->multiply(op->diagonal_block, &call);
  count_work(&op->diagonal_cost);
  if (product->sums) count_fused_work(op, product, &call);
  event_end(diagonal_event(product));

  if (product->pending) reduction_start(product->pending);
}

// y += A_off_diagonal ghosts
static void add_off_diagonal(const Operator *op, const Product *product) {
  // An idle rank asks too, so that all ranks' traces keep in step.
  const HaloHashCall halo_hash = halo_hash_call(op->halo, product->live);
  if (!op->off_diagonal) return;

  ProductCall call = {.x = halo_ghosts(op->halo),
                      .output = output_of(product),
                      .sums = product->sums,
                      .live = product->live,
                      .halo_hash = halo_hash};
  call.output.add = true;

  event_begin(EVENT_MULT_OFF_DIAG);
  op->backend->multiply_add(op->off_diagonal, &call);
  count_work(&op->off_diagonal_cost);
  event_end(EVENT_MULT_OFF_DIAG);
}

static void pack_halo(const Operator *op, const Product *product) {
  event_begin(EVENT_SCATTER_BEGIN);
  halo_post(op->halo, product->x, product->direction);
  event_end(EVENT_SCATTER_BEGIN);
}

static void send_halo(const Operator *op) {
  event_resume(EVENT_SCATTER_BEGIN);
  halo_start(op->halo);
  event_end(EVENT_SCATTER_BEGIN);
}

static void pack_and_send_halo(const Operator *op, const Product *product) {
  event_begin(EVENT_SCATTER_BEGIN);
  halo_post(op->halo, product->x, product->direction);
  halo_start(op->halo);
  event_end(EVENT_SCATTER_BEGIN);
}

static void await_ghosts(const Operator *op) {
  event_begin(EVENT_SCATTER_END);
  halo_finish(op->halo);
  event_end(EVENT_SCATTER_END);
}

ASSERT_ALL_HANDLED(OVERLAP_LIST, OVERLAP_SCATTER_FIRST, OVERLAP_MULT_FIRST, OVERLAP_OFF);

void operator_multiply(const Operator *op, const Product *requested) {
  // A back end that cannot form CG's direction within its sweep does so beforehand.
  Product product = *requested;
  if (product.direction && !op->backend->fuses_direction) {
    kernel_run(op->backend, product.direction);
    product.direction = NULL;
  }

  log_sync_barrier(op->backend, op->log_sync);
  event_begin(EVENT_MAT_MULT);
  switch (op->overlap) {
  case OVERLAP_SCATTER_FIRST: // best on a CPU
    pack_and_send_halo(op, &product);
    multiply_diagonal(op, &product, HALO_UNDER_WAY);
    await_ghosts(op);
    break;

  case OVERLAP_MULT_FIRST: // a device multiplies while the host waits for the pack, and sends
    pack_halo(op, &product);
    multiply_diagonal(op, &product, HALO_UNSENT);
    send_halo(op);
    await_ghosts(op);
    break;

  case OVERLAP_OFF:
    pack_and_send_halo(op, &product);
    await_ghosts(op);
    multiply_diagonal(op, &product, HALO_ARRIVED);
    break;
  }
  add_off_diagonal(op, &product);
  event_end(EVENT_MAT_MULT);
}

void operator_exchange_only(const Operator *op, const Product *product) {
  pack_and_send_halo(op, product);
  await_ghosts(op);
}

void operator_compute_only(const Operator *op, const Product *product) {
  multiply_diagonal(op, product, HALO_ARRIVED);
  add_off_diagonal(op, product);
}
