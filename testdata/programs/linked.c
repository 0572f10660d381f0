/* Linked by each linker and stripped in each way. */
#include "runtime.h"

ENTRY_POINT;

static void local_step(void) { work(5); }
void global_step(void) { work(5); }

int main(void)
{
    local_step();
    global_step();
    checksum_crc32(1);
    checksum_adler32(1);
    return 0;
}
