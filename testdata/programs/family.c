/* Two threads, one of them renamed; a child that only forks; a child that calls exec. */
#include "runtime.h"

ENTRY_POINT;

enum { CLONE_AS_THREAD = 0x10f00, CLONE_NEWUTS = 0x4000000, PR_SET_NAME = 15, STACK = 16 * PAGE };

static volatile int finished[2];

static void run_thread(int index)
{
    /* So that both of the first two CPUs have samples. */
    long cpus = 1 << index;
    call(SYS_SCHED_SETAFFINITY, 0, sizeof cpus, (long)&cpus, 0);
    for (int i = 0; i < 4; i++) {
        work(5);
        doze();
    }
    finished[index] = 1;
    call(SYS_EXIT, 0, 0, 0, 0);
}

static void plain_thread(void) { run_thread(0); }

static void renamed_thread(void)
{
    work(6);
    call(SYS_PRCTL, PR_SET_NAME, (long)"pool worker 1", 0, 0);
    run_thread(1);
}

static void start_thread(void (*body)(void))
{
    long number = SYS_CLONE;
    char *top = map(STACK, READ_WRITE) + STACK;
    __asm__ volatile("syscall; test %%rax, %%rax; jnz 1f; xor %%ebp, %%ebp; call *%%rbx; 1:"
                     : "+a"(number) : "D"((long)CLONE_AS_THREAD), "S"(top), "b"(body)
                     : "rcx", "r11", "memory");
}

static void forked_child(void)
{
    call(SYS_UNSHARE, CLONE_NEWUTS, 0, 0, 0);
    work(12);
    call(SYS_EXIT_GROUP, 0, 0, 0, 0);
}

static void replaced_child(void)
{
    const char *arguments[] = {"/srv/bin/by-bfd", 0};
    work(8);
    call(SYS_EXECVE, (long)arguments[0], (long)arguments, 0, 0);
    call(SYS_EXIT_GROUP, 1, 0, 0, 0);
}

int main(void)
{
    if (!call(SYS_FORK, 0, 0, 0, 0))
        forked_child();
    if (!call(SYS_FORK, 0, 0, 0, 0))
        replaced_child();
    start_thread(plain_thread);
    start_thread(renamed_thread);
    work(15);
    while (call(SYS_WAIT4, -1, 0, 0, 0) > 0 || !finished[0] || !finished[1])
        doze();
    return 0;
}
