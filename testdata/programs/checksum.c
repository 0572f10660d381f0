/* A shared library, with a local function and a weak alias. */
#include "runtime.h"

static void fold_block(long units) { work(units); }

void checksum_crc32(long units)
{
    work(units);
    fold_block(2 * units);
}

void checksum_adler32(long units) { work(units); }
void checksum_fast(long units) __attribute__((weak, alias("checksum_adler32")));
