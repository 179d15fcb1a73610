// y += A x on the chains of layout/chains.h, where x is the ghosts. A lane takes a row:
//
//   y[first_row + i row_step] += sum over k of value_k[i] x[column_k + i ghost_step]
#include "backend/cpu/cpu.h"

#include "backend/cpu/lane_sums.h"

enum { VECTORS = CHAIN_STEP / LANES }; // in a step

// The sweep comes between batches of chains, so the processor sees no streams here by itself. These
// say how far ahead in its array each thing is asked for.
enum { PREFETCH_VALUES = 512, PREFETCH_GHOSTS = 512, PREFETCH_COLUMNS = 128, PREFETCH_CHAINS = 16 };

// The constants for which a copy of the kernel is compiled.
typedef struct {
  int sums;       // as for finish_row
  int ghost_step; // 1 or 2, or else ANY_STEP
  bool rows_adjoin;
} Form;

enum { ANY_STEP = 0 };

SPECIALISED int64_t ghost_step_of(Form form, const Chain *chain) {
  return form.ghost_step == ANY_STEP ? chain->ghost_step : form.ghost_step;
}

SPECIALISED Lanes load_ghosts(Form form, const double *first, int64_t step) {
  if (form.ghost_step == 2) return every_other_from(first);
  return load_rows(first, (LaneRows){.step = step, .adjoin = form.ghost_step == 1});
}

// One chain's part of the product.
typedef struct {
  Chain chain;
  const LocalIndex *column;
  const double *value;
  const double *ghosts;
} ChainProduct;

// The new y of CHAIN_STEP rows.
typedef struct {
  int first; // among the chain's rows
  Lanes y[VECTORS];
} Step;

SPECIALISED LaneRows rows_from(Form form, const Chain *chain, int first) {
  const int64_t step = form.rows_adjoin ? 1 : chain->row_step;
  return (LaneRows){
      .first = chain->first_row + first * step, .step = step, .adjoin = form.rows_adjoin};
}

// Multiplies `rows` rows from the chain's row `first` on, and adds them to the sums. A whole step
// follows a short one, so the lanes that a short one has to spare read nothing outside the chain.
SPECIALISED Step multiply_step(Form form, const ChainProduct *product, const RowOutput *output,
                               int first, int rows, LaneSums *sums) {
  const Chain *chain = &product->chain;
  const double *value = product->value + (int64_t)first * chain->width;
  const int64_t ghost_step = ghost_step_of(form, chain);
  const double *ghosts = product->ghosts + first * ghost_step;

  // The next line of the face has most of its ghosts in common with this one, but not the last.
  const double *newest = ghosts + product->column[chain->width - 1];
  for (int i = 0; i < form.ghost_step; i++) prefetch_far(newest + PREFETCH_GHOSTS + i * CHAIN_STEP);

  Lanes sum[VECTORS] = {0};
  for (int k = 0; k < chain->width; k++) {
    prefetch_far(value + PREFETCH_VALUES);
    UNROLLED for (int v = 0; v < VECTORS; v++) {
      const Lanes x =
          load_ghosts(form, ghosts + product->column[k] + v * LANES * ghost_step, ghost_step);
      sum[v] += LANES_AT(value + v * LANES) * x;
    }
    value += rows;
  }

  Step step = {.first = first};
  UNROLLED for (int v = 0; v < VECTORS; v++) {
    const LaneRows lane_rows = rows_from(form, chain, first + v * LANES);
    const LaneMask used = lanes_of_bits((1U << rows) - 1, v * LANES);
    const Lanes ap = select_lanes(used, load_rows(output->y, lane_rows) + sum[v], (Lanes){0});
    step.y[v] = add_product_terms(sums, form.sums, output, lane_rows, ap);
  }
  return step;
}

SPECIALISED void store_step(Form form, const Chain *chain, const Step *step, double *y) {
  UNROLLED for (int v = 0; v < VECTORS; v++) {
    store_rows(y, rows_from(form, chain, step->first + v * LANES), step->y[v]);
  }
}

// A short step's spare lanes fall on the next step's rows. So a step is stored only when the next
// has read its y, and that one then writes over them.
SPECIALISED void multiply_chain(Form form, const ChainProduct *product, const RowOutput *output,
                                LaneSums *sums) {
  const Chain *chain = &product->chain;
  const int first_rows = chain_first_step(chain);
  Step waiting = multiply_step(form, product, output, 0, first_rows, sums);

  for (int first = first_rows; first < chain->rows; first += CHAIN_STEP) {
    const Step next = multiply_step(form, product, output, first, CHAIN_STEP, sums);
    store_step(form, chain, &waiting, output->y);
    waiting = next;
  }
  store_step(form, chain, &waiting, output->y);
}

SPECIALISED void multiply_in_its_form(int sum_count, const ChainProduct *product,
                                      const RowOutput *output, LaneSums *sums) {
  const Chain *chain = &product->chain;
  const Form any = {.sums = sum_count, .ghost_step = ANY_STEP};
  const Form alternate_ghosts = {.sums = sum_count, .ghost_step = 2};
  const Form spaced_rows = {.sums = sum_count, .ghost_step = 1};
  const Form adjoining = {.sums = sum_count, .ghost_step = 1, .rows_adjoin = true};

  if (chain->ghost_step > 2)
    multiply_chain(any, product, output, sums);
  else if (chain->ghost_step == 2)
    multiply_chain(alternate_ghosts, product, output, sums);
  else if (chain->row_step > 1)
    multiply_chain(spaced_rows, product, output, sums);
  else
    multiply_chain(adjoining, product, output, sums);
}

SPECIALISED Sums multiply_chains(int sum_count, const Chains *chains, ChainRange range,
                                 const ProductCall *call) {
  const RowOutput output = call->output;
  LaneSums own = {0};

  for (ChainCounts at = range.first; at.chains < range.end;) {
    const ChainProduct product = {.chain = chains->chain[at.chains],
                                  .column = chains->column + at.columns,
                                  .value = chains->value + at.values,
                                  .ghosts = call->x};

    prefetch_far(chains->chain + at.chains + PREFETCH_CHAINS);
    prefetch_far(product.column + PREFETCH_COLUMNS);
    multiply_in_its_form(sum_count, &product, &output, &own);
    chain_counts_add(&at, &product.chain);
  }
  return total_of_lanes(sum_count, &own);
}

Sums cpu_chains_add_rows(const Chains *chains, ChainRange range, const ProductCall *call) {
  if (call->output.z) return multiply_chains(SUM_COUNT, chains, range, call);
  return multiply_chains(1, chains, range, call);
}
