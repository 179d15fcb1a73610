// Stacks that take turns on one thread. Emulated kernels spend most of their time changing stacks,
// so x86-64 has code of its own, with which they run about twice as fast.
#pragma once

#include <cstddef>

// With AVX-512 there would be more registers than switch_fiber gives up.
#if defined(__x86_64__) && !defined(__AVX512F__)

struct Fiber {
  void *frame, *stack, *code;
};

// Goes on where `to` last stopped, and ends when another fiber switches to `from`. The compiler
// saves whichever registers it needs. A call would cost a mispredicted return.
[[gnu::always_inline]] static inline void switch_fiber(Fiber *from, Fiber *to) {
  asm volatile("lea 1f(%%rip), %%rax;"
               "mov %%rbp, (%0); mov %%rsp, 8(%0); mov %%rax, 16(%0);"
               "mov (%1), %%rbp; mov 8(%1), %%rsp; jmp *16(%1);"
               "1:"
               : "+D"(from), "+S"(to)
               :
               : "memory", "cc", "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13",
                 "r14", "r15", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
                 "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
}

// The first switch to the fiber calls `entry`, which must not return. `bytes` is a multiple of 16.
static void create_fiber(Fiber *fiber, size_t bytes, void (*entry)()) {
  void **return_address = (void **)(new char[bytes] + bytes) - 1;
  *return_address = nullptr;
  *fiber = {.frame = nullptr, .stack = return_address, .code = (void *)entry};
}

#else

#include <csetjmp>
#include <ucontext.h>

// swapcontext would make a system call at every switch.
struct Fiber {
  jmp_buf place;
  ucontext_t *start; // until the first switch to it
};

static void switch_fiber(Fiber *from, Fiber *to) {
  if (_setjmp(from->place)) return;

  const ucontext_t *start = to->start;
  to->start = nullptr;
  if (start) setcontext(start);
  _longjmp(to->place, 1);
}

static void create_fiber(Fiber *fiber, size_t bytes, void (*entry)()) {
  fiber->start = new ucontext_t;
  getcontext(fiber->start);
  fiber->start->uc_stack = {new char[bytes], 0, bytes};
  makecontext(fiber->start, entry, 0);
}

#endif
