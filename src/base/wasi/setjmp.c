// The three functions that clang calls in place of setjmp and longjmp.
#include <setjmp.h>

// The kind of exception that they throw, and clang's number for it.
__asm__(
    ".globl __c_longjmp\n"
    ".tagtype __c_longjmp i32\n"
    "__c_longjmp:\n");
enum { LONGJMP_TAG = 1 };

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): clang chooses these names
void __wasm_setjmp(jmp_buf target, uint32_t label, void *invocation);
uint32_t __wasm_setjmp_test(jmp_buf target, void *invocation);
void __wasm_longjmp(jmp_buf target, int value);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*)

void __wasm_setjmp(jmp_buf target, uint32_t label, void *invocation) {
    target->invocation = invocation;
    target->label = label;
}

// 0 lets the exception go on to the callers.
uint32_t __wasm_setjmp_test(jmp_buf target, void *invocation) {
    return target->invocation == invocation ? target->label : 0;
}

void __wasm_longjmp(jmp_buf target, int value) {
    target->thrown.target = target;
    target->thrown.value = value != 0 ? value : 1;
    __builtin_wasm_throw(LONGJMP_TAG, &target->thrown);
}
