/* Runs code that it writes itself. `jit.map` names the first two of its three functions. */
#include "runtime.h"

ENTRY_POINT;

enum { FIXED = 0x10, CODE_ADDRESS = 0x70000000, FUNCTIONS = 3, SPACING = 0x40 };

static const unsigned char count_down[] = {
    0x55, 0x48, 0x89, 0xe5, /* push %rbp; mov %rsp, %rbp */
    0x48, 0xff, 0xcf,       /* 1: dec %rdi */
    0x75, 0xfb,             /* jnz 1b */
    0x5d, 0xc3,             /* pop %rbp; ret */
};

int main(void)
{
    char *code = (char *)call(SYS_MMAP, CODE_ADDRESS, PAGE, READ_WRITE | EXECUTE,
                              PRIVATE_ANONYMOUS | FIXED);
    for (long f = 0; f < FUNCTIONS; f++) {
        for (unsigned i = 0; i < sizeof count_down; i++)
            code[f * SPACING + i] = count_down[i];
        ((void (*)(long))(code + f * SPACING))((FUNCTIONS - f) * 40000000);
    }
    work(10);
    return 0;
}
