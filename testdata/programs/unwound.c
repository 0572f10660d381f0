/* Keeps no frame pointers, so only unwinding finds its callers. One build also calls the library,
   which has frame pointers but no unwind tables. */
#include "runtime.h"

#define APART __attribute__((noipa))

__asm__(".text; .globl _start; .type _start, @function; _start:"
        ".cfi_startproc; .cfi_undefined rip; xor %ebp, %ebp; call main;"
        "mov %eax, %edi; mov $231, %eax; syscall; .cfi_endproc; .size _start, . - _start");

static volatile long count;

APART void leaf(void)
{
    for (long i = 0; i < 6000000; i++)
        count++;
}

APART void descend(int depth)
{
    depth ? descend(depth - 1) : leaf();
    count++;
}

/* Its frame is described by expressions. */
APART void realigned(long size)
{
    _Alignas(64) volatile char aligned[64] = {1};
    volatile char *grown = __builtin_alloca(size);
    leaf();
    grown[0] = aligned[0];
}

int main(void)
{
    descend(3);
    realigned(40);
#ifdef BY_mold
    checksum_crc32(3);
#endif
    descend(0);
    return 0;
}
