/* The little of a C library that the programs need, so that they link with -nostdlib and hold no
   code but ours. For x86-64 Linux. */
#pragma once

#ifdef __cplusplus
#define C_NAME extern "C"
#else
#define C_NAME
#endif
#define INLINE static inline __attribute__((always_inline))

enum {
    SYS_READ = 0, SYS_WRITE = 1, SYS_OPEN = 2, SYS_CLOSE = 3, SYS_MMAP = 9, SYS_MUNMAP = 11,
    SYS_NANOSLEEP = 35, SYS_GETPID = 39, SYS_CLONE = 56, SYS_FORK = 57, SYS_EXECVE = 59,
    SYS_EXIT = 60, SYS_WAIT4 = 61, SYS_PRCTL = 157, SYS_SCHED_SETAFFINITY = 203,
    SYS_EXIT_GROUP = 231, SYS_UNSHARE = 272,
};
enum { PAGE = 4096, READ_WRITE = 3, EXECUTE = 4, PRIVATE_ANONYMOUS = 0x22 };

INLINE long call(long number, long a, long b, long c, long d)
{
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = -1, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall" : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

INLINE char *map(long bytes, long protection)
{
    return (char *)call(SYS_MMAP, 0, bytes, protection, PRIVATE_ANONYMOUS);
}

/* Spends about a millisecond per unit in the function that calls it. */
INLINE void work(long units)
{
    unsigned long state = 1;
    for (long i = 0; i < units * 800000; i++)
        state = state * 6364136223846793005UL + i;
}

INLINE void doze(void)
{
    long millisecond[2] = {0, 1000000};
    call(SYS_NANOSLEEP, (long)millisecond, 0, 0, 0);
}

/* A frame pointer of zero ends call chains here. */
#define ENTRY_POINT                                                       \
    __asm__(".text; .globl _start; .type _start, @function; _start:"      \
            "xor %ebp, %ebp; call main;"                                  \
            "mov %eax, %edi; mov $231, %eax; syscall; .size _start, . - _start")

C_NAME void checksum_crc32(long units);
C_NAME void checksum_adler32(long units);
