// What the files of the CPU back end share: the list of layouts, and the form of their kernels.
#pragma once

#include "backend/backend.h"

// The most threads a rank may have, and the least work worth waking one for.
enum { CPU_MAX_THREADS = 4096, CPU_ELEMENTS_PER_THREAD = 4096 };

typedef struct {
  LocalIndex first, end;
} RowRange;

// y = A x on the rows of one chunk, apart from the entries left over. A half-stored layout adds to
// y instead, and its mirror images too.
typedef struct {
  const Layout *layout;
  const LayoutCounts *start; // of the chunk, in each array
  RowRange rows;
  RowRange owned; // the rows of y that the calling thread may write
  const double *x;
  double *y;
} ChunkProduct;

// Where the chunk starts in one of its layout's arrays.
#define CHUNK_ARRAY(type, chunk, index)                                                            \
  ((const type *)(chunk)->layout->array[index] + (chunk)->start->array[index])

// The layouts on a CPU: -format, descriptor, kernel.
#define CPU_LAYOUT_LIST(X)                                                                         \
  X(FORMAT_CSR, csr_layout, cpu_csr_chunk)                                                         \
  X(FORMAT_OFFSETS, cpu_offsets_layout, cpu_offsets_chunk)                                         \
  X(FORMAT_SYMMETRIC, cpu_symmetric_layout, cpu_symmetric_chunk)                                   \
  X(FORMAT_SELL, cpu_sell_layout, cpu_sell_chunk)                                                  \
  X(FORMAT_TILES, tiles_layout, cpu_tiles_chunk)                                                   \
  X(FORMAT_BLOCKS, blocks_layout, cpu_blocks_chunk)                                                \
  X(FORMAT_SYMMETRIC_BLOCKS, symmetric_blocks_layout, cpu_symmetric_blocks_chunk)

#define DECLARE_CPU_LAYOUT(format, kind, kernel)                                                   \
  extern const LayoutKind kind;                                                                    \
  void kernel(const ChunkProduct *chunk);
CPU_LAYOUT_LIST(DECLARE_CPU_LAYOUT)

// Once such a function is inlined, its sizes and forms are constants, and its arrays registers.
#define SPECIALISED static inline __attribute__((always_inline))

// Before a loop of up to eight turns, whose bound is such a constant.
#define UNROLLED _Pragma("GCC unroll 8")

// How far ahead of its work a kernel asks for the matrix, to hide the latency of memory.
enum { PREFETCH_ENTRIES = 256 };

// Into the second-level cache, which can have more misses under way than the first.
static inline void prefetch_far(const void *address) { __builtin_prefetch(address, 0, 2); }

// OpenMP's own `if` clause still forms a team of threads, with an allocation and a system call.
#define ON_THREADS_IF(condition, call)                                                             \
  if (condition)                                                                                   \
    _Pragma("omp parallel")(call);                                                                 \
  else                                                                                             \
    (call)

// How many threads to put on this many elements.
int cpu_threads_for(int64_t elements);

// The same for a product, in which four nonzeros count as one element.
static inline int cpu_threads_for_product(int64_t rows, int64_t nonzeros) {
  return cpu_threads_for(rows + nonzeros / 4);
}

typedef struct {
  double sum[SUM_COUNT];
} Sums;

// Runs a kernel on part of its range, on the calling thread, and adds to its sums if it has any.
void cpu_kernel_range(const KernelCall *call, int64_t first, int64_t end, Sums *sums);
// Both total the first `count` sums of the threads' shares, in a fixed order.
void cpu_set_totals(double *totals, int count, const Sums *share_sums, int share_count);
void cpu_add_to_totals(double *totals, int count, const Sums *share_sums, int share_count);

void cpu_kernel(const KernelCall *call);
void cpu_pack(Queue queue, const PackCall *call);

const LayoutKind *cpu_layout_for(Format format, Tier tier);
DiagonalMatrix *cpu_diagonal_create(Layout *layout);
void cpu_diagonal_destroy(DiagonalMatrix *matrix);
void cpu_multiply(const DiagonalMatrix *matrix, const ProductCall *call);
// Does for a chunk's plain A x, in y, what the output asks. It must ask for sums.
void cpu_sum_chunk(const RowOutput *output, RowRange chunk, Sums *sums);

OffDiagonalMatrix *cpu_off_diagonal_create(OffDiagonal *off_diagonal);
void cpu_off_diagonal_destroy(OffDiagonalMatrix *matrix);
void cpu_multiply_add(const OffDiagonalMatrix *matrix, const ProductCall *call);

// For a sweep that takes up an EarlyAdding. The first gives the batch of coupled rows at which a
// thread starts. The second deals with the batches from `next` on that lie before `end_row`, and
// returns the first that does not.
int cpu_first_batch_from(const OffDiagonalMatrix *matrix, LocalIndex row);
int cpu_add_early(const OffDiagonalMatrix *matrix, const ProductCall *call, int next,
                  LocalIndex end_row);

// y += A x on a remainder's rows before `end_row`. Returns the stored row to go on from.
LocalIndex cpu_csr_add_rest(const Csr *rest, LocalIndex first_stored, LocalIndex end_row,
                            const double *x, double *y);
// y += A x on these stored rows, and adds to the output's sums. If x is far from the core, each row
// asks for what the next ones need.
void cpu_csr_add_rows(const Csr *csr, RowRange stored, const double *x, bool x_is_far,
                      const RowOutput *output, Sums *sums);
// The same for an off-diagonal block's `blocks`.
void cpu_blocks_add_rows(const OffDiagonal *off_diagonal, RowRange stored, const ProductCall *call,
                         Sums *sums);

// The chains from a place on, up to the one with the number `end`.
typedef struct {
  ChainCounts first;
  int64_t end;
} ChainRange;

// y += A x on their rows. Returns what they add to the output's sums.
Sums cpu_chains_add_rows(const Chains *chains, ChainRange range, const ProductCall *call);

extern const Backend cpu_backend;
