/* Runs every build of linked.c in turn. */
#include "runtime.h"

ENTRY_POINT;

static const char *const programs[] = {
    "/srv/bin/by-bfd",   "/srv/bin/by-gold",   "/srv/bin/by-lld",    "/srv/bin/by-mold",
    "/srv/bin/stripped", "/srv/bin/debuglink", "/srv/bin/debugdata",
};

int main(void)
{
    for (unsigned i = 0; i < sizeof programs / sizeof *programs; i++) {
        const char *arguments[] = {programs[i], 0};
        if (!call(SYS_FORK, 0, 0, 0, 0))
            return call(SYS_EXECVE, (long)programs[i], (long)arguments, 0, 0);
        call(SYS_WAIT4, -1, 0, 0, 0);
    }
    return 0;
}
