// Calls that are inlined several deep, and one function that is inlined in two places.
#include "runtime.h"

#define ALWAYS inline __attribute__((always_inline))

ENTRY_POINT;

namespace table {

template <class Key> struct Hasher {
    ALWAYS void mix(Key) { work(2); }

    ALWAYS void finish(Key key)
    {
        mix(key);
        work(1);
    }
};

void rehash() { work(3); }

ALWAYS void grow()
{
    rehash();
    work(1);
}

void insert(long key)
{
    Hasher<long>().finish(key);
    grow();
}

void find(long key)
{
    Hasher<long>().mix(key);
    for (long i = 0; i < 1500000; i++)
        key ^= key << 7;
}

} // namespace table

static ALWAYS void fill(long key)
{
    table::insert(key);
    table::find(key);
    work(1);
}

int main()
{
    for (long key = 0; key < 3; key++)
        fill(key);
}
