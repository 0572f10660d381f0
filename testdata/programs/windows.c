/* A Windows program. Its three functions start 64 bytes apart, from the start of .text. */
#define PLACED __attribute__((aligned(64)))

PLACED static void count_down(void)
{
    for (volatile unsigned i = 100000000; i; i--) {}
}

PLACED __declspec(dllexport) void noploop(void)
{
    count_down();
}

PLACED int start(void)
{
    noploop();
    return 0;
}
