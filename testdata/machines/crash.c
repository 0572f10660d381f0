/* Faults at the bottom of a known stack that holds two signal frames, and writes what a sample
   would: the number of registers, the registers in perf's order, and the stack. See build.sh. */
typedef unsigned long word;
#define APART __attribute__((noinline, used))
#define FUNCTION(name, code) ".globl " #name "\n.type " #name ", %function\n" #name ":\n" code "\n.size " #name ", . - " #name "\n"

/* For each machine: its system calls, where a ucontext has perf's registers, and the assembly.
   Where the return address is in a register, a handler is called from just before a trampoline,
   since the emulator's own is in no file. */
#if defined __x86_64__
enum { WRITE = 1, EXIT = 60, SIGACTION = 13, CONTEXT = 40, SP = 7 };
#define ORDER 13, 11, 14, 12, 9, 8, 10, 15, 16
__asm__(FUNCTION(_start, "xor %ebp, %ebp; call main")
        FUNCTION(call, "mov %rcx, %r10; mov %r8, %rax; syscall; ret")
        "nop\n" FUNCTION(plain_return, "mov $15, %rax; syscall")
        "nop\n" FUNCTION(rt_return, "mov $15, %eax; syscall"));
#elif defined __i386__
enum { WRITE = 4, EXIT = 1, SIGACTION = 174, CONTEXT = 20, SP = 7 };
#define ORDER 11, 8, 10, 9, 5, 4, 6, 7, 14
__asm__(FUNCTION(_start, "xor %ebp, %ebp; call main")
        FUNCTION(call, "push %ebx; push %esi; mov 12(%esp), %ebx; mov 16(%esp), %ecx; mov 20(%esp), %edx;"
                       "mov 24(%esp), %esi; mov 28(%esp), %eax; int $0x80; pop %esi; pop %ebx; ret")
        "nop\n" FUNCTION(plain_return, "pop %eax; mov $119, %eax; int $0x80")
        "nop\n" FUNCTION(rt_return, "mov $173, %eax; int $0x80"));
#elif defined __aarch64__
enum { WRITE = 64, EXIT = 93, SIGACTION = 134, CONTEXT = 184, SP = 31, COUNT = 33 };
#define START "mov x29, 0; bl main"
#define CALL "mov x8, x4; svc 0; ret"
#define JUMP "bl "
#define PLAIN "mov x8, 139; svc 0"
#define RT PLAIN
#elif defined __arm__
enum { WRITE = 4, EXIT = 1, SIGACTION = 174, CONTEXT = 32, SP = 13, COUNT = 16 };
#define START "mov r11, #0; bl main"
#define CALL "mov r12, r7; ldr r7, [sp]; svc 0; mov r7, r12; bx lr"
#define JUMP "bl "
#define PLAIN "mov r7, #119; svc 0"
#define RT "mov r7, #173; svc 0"
void __aeabi_unwind_cpp_pr0(void) {}
void __aeabi_unwind_cpp_pr1(void) {}
#elif defined __riscv
enum { WRITE = 64, EXIT = 93, SIGACTION = 134, CONTEXT = 176, SP = 2, COUNT = 32 };
#define START "li s0, 0; call main"
#define CALL "mv a7, a4; ecall; ret"
#define JUMP "call "
#define PLAIN "li a7, 139; ecall"
#define RT PLAIN
#elif defined __s390x__
enum { WRITE = 4, EXIT = 1, SIGACTION = 174, CONTEXT = 48, SP = 15 };
#define ORDER 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 0
#define START "aghi %r15, -160; xc 0(8, %r15), 0(%r15); brasl %r14, main"
#define CALL "lgr %r1, %r6; svc 0; br %r14"
#define JUMP "brasl %r14, "
#define PLAIN "svc 119"
#define RT "svc 173"
#elif defined __powerpc64__
/* Only its vdso describes a signal frame, so there are none. */
enum { WRITE = 4, EXIT = 1, SIGACTION = 173, CONTEXT = 232, SP = 1, COUNT = 37 };
__asm__(FUNCTION(_start, "lis 2, .TOC.@ha; addi 2, 2, .TOC.@l; li 0, 0; stdu 0, -32(1); bl main; nop")
        FUNCTION(call, "mr 0, 7; sc; blr"));
#endif

#ifdef JUMP
__asm__(FUNCTION(_start, START) FUNCTION(call, CALL)
        FUNCTION(plain_entry, JUMP "plain_handler") FUNCTION(plain_return, PLAIN)
        FUNCTION(rt_entry, JUMP "rt_handler") FUNCTION(rt_return, RT));
void plain_entry(void), rt_entry(void);
#define HANDLER(kind) kind##_entry, 0
#else
void plain_return(void), rt_return(void);
#define HANDLER(kind) kind##_handler, kind##_return
#endif

enum { SIGSEGV = 11, SA_SIGINFO = 4, SA_RESTORER = 0x4000000, SA_NODEFER = 0x40000000 };
long call(word a, word b, word c, word d, word number);
static volatile int *volatile nowhere, seven = 7;
static word top;

APART static void on_fault(void *handler, void *restorer, word flags)
{
    static volatile word action[5];
    action[0] = (word)handler;
    action[1] = flags | SA_NODEFER | (restorer ? SA_RESTORER : 0);
    action[2] = (word)restorer;
    call(SIGSEGV, (word)action, 0, 8, SIGACTION);
}

APART static void dump(int signal, void *info, char *context)
{
    static volatile word out[64];
    word *saved = (word *)(context + CONTEXT);
#ifdef ORDER
    static const char order[] = {ORDER};
    for (out[0] = 0; out[0] < sizeof order; out[0]++)
        out[1 + out[0]] = saved[(int)order[out[0]]];
#else
    for (out[0] = 0; out[0] < COUNT; out[0]++)
        out[1 + out[0]] = saved[out[0]];
#endif
    call(1, (word)out, (1 + out[0]) * sizeof(word), 0, WRITE);
    call(1, out[1 + SP], (top - out[1 + SP]) & ~7UL, 0, WRITE);
    call(0, 0, 0, 0, EXIT);
}

/* Has no frame, unless frame pointers are kept. */
APART void leaf(void) { *nowhere = 1; }

/* Is found from its frame pointer. */
APART void growing(void)
{
    volatile char *bytes = __builtin_alloca(seven);
    leaf();
    bytes[0] = 1;
}

APART void rt_handler(void)
{
    on_fault(dump, (void *)dump, SA_SIGINFO);
    growing();
    seven++;
}

#ifdef __powerpc64__
#define outer rt_handler
#else
APART void plain_handler(void)
{
    on_fault(HANDLER(rt), SA_SIGINFO);
    *nowhere = 2;
}

APART void outer(void)
{
    on_fault(HANDLER(plain), 0);
    *nowhere = 3;
}
#endif

APART int main(void)
{
    volatile char here;
    top = (word)&here + 256;
    outer();
    return seven;
}
