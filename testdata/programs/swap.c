/* Runs both builds of noploop.c in turn, under one path. */
#include "runtime.h"

ENTRY_POINT;

enum { SYS_LINK = 86, SYS_UNLINK = 87 };

static const char *const builds[] = {"/srv/bin/noploop", "/srv/bin/rebuilt"};

int main(void)
{
    const char *arguments[] = {"/srv/app", 0};
    for (unsigned i = 0; i < sizeof builds / sizeof *builds; i++) {
        call(SYS_LINK, (long)builds[i], (long)arguments[0], 0, 0);
        if (!call(SYS_FORK, 0, 0, 0, 0))
            return call(SYS_EXECVE, (long)arguments[0], (long)arguments, 0, 0);
        call(SYS_WAIT4, -1, 0, 0, 0);
        call(SYS_UNLINK, (long)arguments[0], 0, 0, 0);
    }
    return 0;
}
