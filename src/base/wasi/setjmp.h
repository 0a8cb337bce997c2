// wasi-libc has no setjmp. Given -wasm-enable-sjlj, clang turns these two into exception handling,
// with the help of setjmp.c.
#ifndef BASE_WASI_SETJMP_H
#define BASE_WASI_SETJMP_H

#include <stdint.h>

typedef struct jump_target {
    void *invocation;  // of the function that called setjmp
    uint32_t label;    // which of its calls that was
    struct {
        struct jump_target *target;
        int value;
    } thrown;  // as the compiled code reads it
} jmp_buf[1];

__attribute__((returns_twice)) int setjmp(jmp_buf target);
_Noreturn void longjmp(jmp_buf target, int value);

#endif
