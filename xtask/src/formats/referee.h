/* What a print fmt expects of the kernel. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32, gfp_t;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

struct entry { unsigned long long value; const char *name; };
static char text[4096];

static const char *flags(u64 value, const char *between, const struct entry *entry) {
    char *end = text;
    for (*end = 0; entry->name; entry++)
        if (entry->value && (value & entry->value) == entry->value) {
            end += sprintf(end, "%s%s", end > text ? between : "", entry->name);
            value &= ~entry->value;
        }
    if (value)
        sprintf(end, "%s0x%lx", end > text ? between : "", value);
    return text;
}

static const char *symbolic(u64 value, u64 bits, const struct entry *entry) {
    for (; entry->name; entry++)
        if (entry->value == value)
            return entry->name;
    sprintf(text, "0x%lx", bits);
    return text;
}

/* As in libtraceevent, a value without a name has only as many digits as its type. */
#define BITS(value) ((u64)(value) & ~0ULL >> (64 - 8 * sizeof(value)))
#define TABLE(...) ((struct entry[]){__VA_ARGS__, {0}})
#define __print_flags(value, between, ...) flags(BITS(value), between, TABLE(__VA_ARGS__))
#define __print_symbolic(value, ...) symbolic(value, BITS(value), TABLE(__VA_ARGS__))
#define __builtin_expect(value, likely) (value)
