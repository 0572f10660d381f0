/* Compiles three functions and describes them in a jitdump file. The second takes the place of the
   first, and the third is moved. None has a frame pointer, so its callers need its unwind data. */
#include "runtime.h"

__asm__(".text; .globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined rip;"
        "xor %ebp, %ebp; call main; mov %eax, %edi; mov $231, %eax; syscall;"
        ".cfi_endproc; .size _start, . - _start");

typedef unsigned int u32;
typedef unsigned long u64;

enum { SYS_MPROTECT = 10, SYS_CLOCK_GETTIME = 228, MONOTONIC = 1, CREATE_READ_WRITE = 01102 };
enum { FIXED = 0x10, PRIVATE = 2, READ = 1, HERE = 0x70000000, THERE = HERE + 0x100 };
enum { LOAD, MOVE, DEBUG_INFO, CLOSE, UNWINDING_INFO };

static const unsigned char code[16] = {
    0x48, 0x83, 0xec, 0x28, /* sub $40, %rsp */
    0x48, 0xff, 0xcf,       /* 1: dec %rdi */
    0x75, 0xfb,             /* jnz 1b */
    0x48, 0x83, 0xc4, 0x28, /* add $40, %rsp */
    0xc3,                   /* ret */
};

#define WORD(n) (n) & 0xff, (n) >> 8 & 0xff, (n) >> 16 & 0xff, (n) >> 24 & 0xff
/* .eh_frame and .eh_frame_hdr, for a place right after the code. */
static const unsigned char unwinding[72] = {
    WORD(20), WORD(0), 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0,
    WORD(20), WORD(28), WORD(-48), WORD(16), 0, 0x44, 0x0e, 48, 0x49, 0x0e, 8, 0,
    WORD(0),
    1, 0x1b, 0x03, 0x3b, WORD(-56), WORD(1), WORD(-68), WORD(-28),
};

static long file;
static u64 pid, functions;

static u64 now(void)
{
    long time[2];
    call(SYS_CLOCK_GETTIME, MONOTONIC, (long)time, 0, 0);
    return time[0] * 1000000000 + time[1];
}

static void put(const void *bytes, long size) { call(SYS_WRITE, file, (long)bytes, size, 0); }
static void put64(u64 value) { put(&value, 8); }
static void begin(u64 kind, u64 size) { put64(kind | (16 + size) << 32), put64(now()); }

static void install(u64 address)
{
    call(SYS_MPROTECT, HERE, PAGE, READ_WRITE, 0);
    for (unsigned i = 0; i < sizeof code + sizeof unwinding; i++)
        ((char *)address)[i] = i < sizeof code ? code[i] : unwinding[i - sizeof code];
}

static void compile(u64 address, const char name[8], u64 line)
{
    begin(DEBUG_INFO, 16 + 3 * 24);
    put64(address), put64(3);
    put64(address), put64(line), put("toy.src", 8);
    put64(address + 4), put64(line + 1), put("toy.src", 8);
    put64(address + 9), put64(line + 2), put("toy.src", 8);
    begin(UNWINDING_INFO, 24 + sizeof unwinding);
    put64(sizeof unwinding), put64(20), put64(sizeof unwinding), put(unwinding, sizeof unwinding);
    begin(LOAD, 40 + 8 + sizeof code);
    put64(pid | pid << 32), put64(address), put64(address), put64(sizeof code), put64(functions++);
    put(name, 8), put(code, sizeof code);
    install(address);
}

static void run(u64 address)
{
    call(SYS_MPROTECT, HERE, PAGE, READ | EXECUTE, 0);
    ((void (*)(long))address)(60000000);
}

static void announce(void)
{
    char path[] = "jit-00000.dump";
    for (u64 rest = pid, at = 8; at > 3; rest /= 10)
        path[at--] += rest % 10;
    file = call(SYS_OPEN, (long)path, CREATE_READ_WRITE, 0644, 0);
    u32 header[] = {0x4a695444, 1, 40, 62, 0, pid};
    put(header, sizeof header), put64(now()), put64(0);

    long number = SYS_MMAP;
    register long flags __asm__("r10") = PRIVATE, fd __asm__("r8") = file, offset __asm__("r9") = 0;
    __asm__ volatile("syscall" : "+a"(number)
                     : "D"(0), "S"(PAGE), "d"(READ | EXECUTE), "r"(flags), "r"(fd), "r"(offset)
                     : "rcx", "r11", "memory");
}

int main(void)
{
    pid = call(SYS_GETPID, 0, 0, 0, 0);
    announce();
    call(SYS_MMAP, HERE, PAGE, READ_WRITE, PRIVATE_ANONYMOUS | FIXED);
    compile(HERE, "earlier", 10), run(HERE);
    compile(HERE, "usurper", 20), run(HERE);
    compile(HERE, "nomadic", 30);
    begin(MOVE, 48);
    put64(pid | pid << 32), put64(THERE), put64(HERE), put64(THERE), put64(sizeof code), put64(2);
    install(THERE), run(THERE);
    begin(CLOSE, 0);
    return 0;
}
