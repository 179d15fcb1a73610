// Every vector kernel, written once as its work on element i. A back end supplies only the loop.
//
// The fused CG kernels keep the preconditioned residual z and recover r = d z from the diagonal d,
// which saves a stream. A NULL diagonal means no preconditioner.
#pragma once

#include "backend/scalars.h"

// A back end defines X to make a loop of each line. The columns are: the identifier, the body below
// and the event that it is logged as; then, for each element, the sums that it adds to, its flops,
// the doubles that it reads or writes apart from the diagonal, and whether it reads the diagonal.
#define KERNEL_LIST(X)                                                                             \
  X(SET, kernel_set, VEC_SET, 0, 0, 1, false)                                                      \
  X(COPY, kernel_copy, VEC_COPY, 0, 0, 2, false)                                                   \
  X(AXPY, kernel_axpy, VEC_AXPY, 0, 2, 3, false)                                                   \
  X(AYPX, kernel_aypx, VEC_AYPX, 0, 2, 3, false)                                                   \
  X(MULTIPLY, kernel_multiply, VEC_POINTWISE_MULT, 0, 1, 3, false)                                 \
  X(DIVIDE, kernel_divide, VEC_POINTWISE_DIVIDE, 0, 1, 2, true)                                    \
  X(RECIPROCAL, kernel_reciprocal, VEC_RECIPROCAL, 0, 1, 2, false)                                 \
  X(DOT, kernel_dot, VEC_TDOT, 1, 2, 2, false)                                                     \
  X(NORM, kernel_norm, VEC_NORM, 1, 2, 1, false)                                                   \
  X(READ, kernel_read, VEC_READ, 2, 4, 4, false)                                                   \
  X(TRIAD, kernel_triad, VEC_READ, 0, 2, 3, false)                                                 \
  X(CG_START, kernel_cg_start, CG_START, 3, 7, 4, true)                                            \
  X(CG_DIRECTION, kernel_cg_direction, CG_DIRECTION, 0, 6, 6, false) /* x counts half */           \
  X(CG_CURVATURE, kernel_cg_curvature, VEC_TDOT, 1, 2, 2, false)                                   \
  X(CG_SUMS, kernel_cg_sums, CG_RESIDUAL, 6, 14, 4, true)                                          \
  X(CG_MEASURE, kernel_cg_measure, CG_RESIDUAL, 1, 5, 2, true)                                     \
  X(CG_CLOSE, kernel_cg_close, CG_RESIDUAL, 3, 14, 5, true)                                        \
  X(CG_SINGLE_UPDATE, kernel_cg_single_update, CG_SINGLE_UPDATE, 3, 15, 9, true)                   \
  X(CG_PIPE_UPDATE, kernel_cg_pipe_update, CG_PIPE_UPDATE, 4, 22, 13, true)

#define KERNEL_ID(id, ...) KERNEL_##id,
typedef enum { KERNEL_LIST(KERNEL_ID) KERNEL_COUNT } KernelId;

// A call sets the operands that its kernel's equation names. They are distinct vectors.
typedef struct {
  double *x, *y, *u, *v;
  // CG's: the right-hand side, the direction, the preconditioned residual, and their products.
  double *b, *p, *z, *ap, *az;
  double *q, *m, *aq, *am; // q = Ap / d and m = Az / d
  const double *diagonal;
  const RowSet *unfinished; // see RowOutput
  double alpha, beta, back_step;
} Operands;

// What one element adds to each of its kernel's sums. Not an array, so that it stays in registers.
typedef struct {
  double s0, s1, s2, s3, s4, s5;
} Terms;

#define KERNEL_BODY(name) KERNEL_FUNCTION Terms name(const Operands *o, int64_t i)

KERNEL_FUNCTION Terms terms(double s0, double s1, double s2, double s3) {
  const Terms made = {s0, s1, s2, s3, 0, 0};
  return made;
}

KERNEL_FUNCTION Terms no_terms(void) { return terms(0, 0, 0, 0); }

KERNEL_FUNCTION void add_terms(double *sum, int count, Terms t) {
  if (count > 0) sum[0] += t.s0;
  if (count > 1) sum[1] += t.s1;
  if (count > 2) sum[2] += t.s2;
  if (count > 3) sum[3] += t.s3;
  if (count > 4) sum[4] += t.s4;
  if (count > 5) sum[5] += t.s5;
}

// The operands with the coefficients in force, and without x while that rests. `scalars` may be
// NULL.
KERNEL_FUNCTION Operands with_scalars(Operands operands, const Scalars *scalars) {
  if (!scalars) return operands;

  operands.alpha = scalars->alpha;
  operands.beta = scalars->beta;
  operands.back_step = scalars->back_step;
  if (scalars->x_rests) operands.x = NULL;
  return operands;
}

KERNEL_FUNCTION double diagonal_at(const Operands *o, int64_t i) {
  return o->diagonal ? o->diagonal[i] : 1;
}

// The residual's sums: r.z, z.z, r.r, in the order of their slots, and then the curvature.
KERNEL_FUNCTION Terms residual_terms(double z, double d, double curvature) {
  const double r = d * z;
  return terms(r * z, z * z, r * r, curvature);
}

// y = alpha
KERNEL_BODY(kernel_set) {
  o->y[i] = o->alpha;
  return no_terms();
}

// y = x
KERNEL_BODY(kernel_copy) {
  o->y[i] = o->x[i];
  return no_terms();
}

// y += alpha x
KERNEL_BODY(kernel_axpy) {
  o->y[i] += o->alpha * o->x[i];
  return no_terms();
}

// y = x + beta y
KERNEL_BODY(kernel_aypx) {
  o->y[i] = o->x[i] + o->beta * o->y[i];
  return no_terms();
}

// y = x u, element by element
KERNEL_BODY(kernel_multiply) {
  o->y[i] = o->x[i] * o->u[i];
  return no_terms();
}

// y = x / d
KERNEL_BODY(kernel_divide) {
  o->y[i] = o->x[i] / diagonal_at(o, i);
  return no_terms();
}

// y = 1 / x
KERNEL_BODY(kernel_reciprocal) {
  o->y[i] = 1 / o->x[i];
  return no_terms();
}

// x.y
KERNEL_BODY(kernel_dot) { return terms(o->x[i] * o->y[i], 0, 0, 0); }

// x.x
KERNEL_BODY(kernel_norm) { return terms(o->x[i] * o->x[i], 0, 0, 0); }

// x.y and u.v, for the bandwidth ceiling: one core reads faster from several streams than from one.
KERNEL_BODY(kernel_read) { return terms(o->x[i] * o->y[i], o->u[i] * o->v[i], 0, 0); }

// y = x + alpha u
KERNEL_BODY(kernel_triad) {
  o->y[i] = o->x[i] + o->alpha * o->u[i];
  return no_terms();
}

// x = 0;  p = 0;  z = b / d;  the residual's sums
KERNEL_BODY(kernel_cg_start) {
  const double d = diagonal_at(o, i);
  const double z = o->b[i] / d;

  o->x[i] = 0;
  o->p[i] = 0;
  o->z[i] = z;
  return residual_terms(z, d, 0);
}

// The kernels of one-sweep CG, which solver/cg.c derives.

// What p is about to become. A halo that leaves before the sweep is packed from this.
KERNEL_FUNCTION double cg_next_direction(const Operands *o, int64_t i) {
  return o->z[i] - o->alpha * o->q[i] + o->beta * o->p[i];
}

// This sweep's step, and the one that the last sweep left out; see Scalars.
KERNEL_FUNCTION double cg_next_solution(const Operands *o, int64_t i) {
  return o->x[i] + (o->alpha * o->p[i] + o->back_step * (o->p[i] - o->z[i]));
}

// x += alpha p + back_step (p - z), unless x is NULL;  z -= alpha q;  p = z + beta p
KERNEL_BODY(kernel_cg_direction) {
  const double z = o->z[i] - o->alpha * o->q[i];
  const double p = cg_next_direction(o, i);

  if (o->x) o->x[i] = cg_next_solution(o, i);
  o->z[i] = z;
  o->p[i] = p;
  return no_terms();
}

// Whether a row's product is complete with this pass. `unfinished` may be NULL.
KERNEL_FUNCTION bool is_whole(const RowSet *unfinished, int64_t i) {
  if (!unfinished) return true;
  return ((unfinished[i / SET_WORD_ROWS] >> (i % SET_WORD_ROWS)) & 1) == 0;
}

// One row's part of all the sums, in SUM_ order. It also stores q = Ap / d.
//
// A row with ghosts is multiplied in several passes. Its residual counts in the `first`, and its Ap
// only once that is `whole`: the parts of a stiff row can be far larger than their sum, and would
// drown the other rows' terms. Until then q holds the Ap so far.
KERNEL_FUNCTION Terms sweep_terms(double p, double z, double d, double ap, bool first, bool whole,
                                  double *q) {
  const double counted = whole ? ap : 0;
  const double divided = counted / d;

  Terms t = first ? residual_terms(z, d, p * counted) : terms(0, 0, 0, p * counted);
  t.s4 = z * counted;       // z.Ap
  t.s5 = divided * counted; // q.Ap

  *q = whole ? divided : ap;
  return t;
}

// p.q, where q holds Ap
KERNEL_BODY(kernel_cg_curvature) {
  const double term = is_whole(o->unfinished, i) ? o->p[i] * o->q[i] : 0;
  return terms(term, 0, 0, 0);
}

// q /= d, where q held Ap;  all the sums
KERNEL_BODY(kernel_cg_sums) {
  return sweep_terms(o->p[i], o->z[i], diagonal_at(o, i), o->q[i], true, is_whole(o->unfinished, i),
                     &o->q[i]);
}

// r.z of the residual z - alpha q
KERNEL_BODY(kernel_cg_measure) {
  return residual_terms(o->z[i] - o->alpha * o->q[i], diagonal_at(o, i), 0);
}

// x += alpha p + back_step (p - z);  the sums of the residual z - alpha q
KERNEL_BODY(kernel_cg_close) {
  const double d = diagonal_at(o, i);
  const double z = o->z[i] - o->alpha * o->q[i];

  o->x[i] = cg_next_solution(o, i);
  return residual_terms(z, d, 0);
}

// All the vector work of an iteration of single-reduction CG, and the residual's sums.
KERNEL_BODY(kernel_cg_single_update) {
  const double d = diagonal_at(o, i);
  const double p = o->z[i] + o->beta * o->p[i];
  const double ap = o->az[i] + o->beta * o->ap[i];
  const double x = o->x[i] + o->alpha * p;
  const double z = o->z[i] - o->alpha * ap / d;

  o->x[i] = x;
  o->p[i] = p;
  o->z[i] = z;
  o->ap[i] = ap;
  return residual_terms(z, d, 0);
}

// All the vector work of an iteration of pipelined CG, the residual's sums, and z.Az with Az = d m.
KERNEL_BODY(kernel_cg_pipe_update) {
  const double d = diagonal_at(o, i);
  const double p = o->z[i] + o->beta * o->p[i];
  const double q = o->m[i] + o->beta * o->q[i];
  const double aq = o->am[i] + o->beta * o->aq[i];
  const double x = o->x[i] + o->alpha * p;
  const double z = o->z[i] - o->alpha * q;
  const double m = o->m[i] - o->alpha * aq / d;

  o->x[i] = x;
  o->p[i] = p;
  o->z[i] = z;
  o->q[i] = q;
  o->m[i] = m;
  o->aq[i] = aq;
  return residual_terms(z, d, d * m * z);
}
