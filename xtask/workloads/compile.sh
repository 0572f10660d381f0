#!/bin/sh
# Compiles and links as many small programs as its argument says.
set -eu
for n in $(seq "$1"); do
    gcc -O2 -x c -o /dev/null - <<SOURCE
#include <stdlib.h>
#include <string.h>
int main(int count, char **words) { return atoi(words[count - 1]) % $n + strlen(*words); }
SOURCE
done
