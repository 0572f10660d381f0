#!/bin/sh
# Builds `inlined`, and copies of it whose debug information is stored in other ways. They share
# its build id, so that one recording serves them all. Run by build.sh, which gives the flags.
set -eu
flags=$1 here=$PWD

# A test's stage reaches the sources by the path that the debug information is given.
compile() {
    c++ $flags -fno-exceptions -static -falign-functions=64 -g \
        -fdebug-prefix-map="$here"=symfs/../programs "$@"
}
compile inlined.cc -o /srv/bin/inlined
id=$(readelf -n /srv/bin/inlined | sed -n 's/.*Build ID: //p')

copy() {
    mkdir -p /srv/debug/$1 && cd /srv/debug/$1 && shift
    compile -Wl,--build-id=0x$id -c "$here/inlined.cc" -o inlined.o "$@"
    compile -Wl,--build-id=0x$id inlined.o -o inlined
    rm inlined.o
}

copy zstd
objcopy --compress-debug-sections=zstd inlined

copy dwo -gsplit-dwarf

copy dwp -gsplit-dwarf -gdwarf-4
# Optimized code has lists of locations, which the package's index then refers to.
head -c 16 /dev/zero >list && objcopy --add-section .debug_loc.dwo=list inlined.dwo
dwp inlined.dwo -o inlined.dwp && rm inlined.dwo list

copy dwz
cp inlined twin && dwz -m shared inlined twin && rm twin

copy dwz5
cp inlined twin && dwz --dwarf-5 -m shared inlined twin && rm twin
