/* Spins in one function, as `ferf test -w noploop` does. A second build gives it another name,
   and other UNITS too, as names are no part of a build id. */
#include "runtime.h"

ENTRY_POINT;

void noploop(void)
{
    work(UNITS);
}

int main(void)
{
    noploop();
    return 0;
}
