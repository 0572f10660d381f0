#!/bin/sh
# Builds the programs into /srv, where they are recorded. Run by `cargo xtask fixtures`.
set -eu
cd "$(dirname "$0")"
bin=/srv/bin lib=/srv/lib
mkdir -p $bin/.debug $lib

common="-O0 -nostdlib -fno-omit-frame-pointer -fno-stack-protector -fno-asynchronous-unwind-tables
        -fno-ident -Wall -Wl,--build-id=sha1 -Wl,-z,norelro"
uses_library="-fPIE -pie -L$lib -lchecksum -Wl,-rpath,$lib"

cc $common -shared -fPIC checksum.c -o $lib/libchecksum.so
c++ $common -fno-exceptions demo.cc $uses_library -o $bin/demo
cc $common -static family.c -o $bin/family
cc $common -static jit.c -o $bin/jit
cc $common -static -fasynchronous-unwind-tables jitdump.c -o $bin/jitdump
cc $common -static each.c -o $bin/each
cc $common -static -DUNITS=40 noploop.c -o $bin/noploop
cc $common -static -DUNITS=41 -Dnoploop=rebuilt noploop.c -o $bin/rebuilt
cc $common -static swap.c -o $bin/swap
./inlined.sh "$common"
for linker in bfd gold lld mold; do
    cc $common -fuse-ld=$linker linked.c $uses_library -o $bin/by-$linker
done

for linker in bfd lld mold; do
    cc $common -O2 -fomit-frame-pointer -fasynchronous-unwind-tables -mforce-drap -fuse-ld=$linker \
        -DBY_$linker unwound.c $uses_library -o $bin/unwound-$linker
done

# Each gets a build id of its own, so that none is taken for another.
variant() { cc $common linked.c $uses_library -Wl,--defsym=variant_$1=0 -o $bin/$1; }

variant stripped
strip $bin/stripped

variant debuglink
objcopy --only-keep-debug $bin/debuglink $bin/.debug/debuglink.debug
objcopy --strip-all --add-gnu-debuglink=$bin/.debug/debuglink.debug $bin/debuglink

variant debugdata
objcopy --only-keep-debug $bin/debugdata /srv/mini
xz /srv/mini
objcopy --strip-all --add-section .gnu_debugdata=/srv/mini.xz $bin/debugdata
rm /srv/mini.xz

x86_64-w64-mingw32-gcc -O0 -nostdlib -fno-ident -Wall -e start windows.c -o $bin/windows.exe \
    -Wl,--build-id,--no-insert-timestamp
x86_64-w64-mingw32-objcopy --only-keep-debug $bin/windows.exe $bin/.debug/windows.debug
x86_64-w64-mingw32-objcopy --strip-all --add-gnu-debuglink=$bin/.debug/windows.debug \
    $bin/windows.exe $bin/windows-stripped.exe

traced="-nostdlib -static -Wl,--build-id=sha1,-z,noexecstack traced.S"
cc $traced -Wl,-z,noseparate-code -o $bin/traced
cc $traced -Wl,-z,noseparate-code -m32 -o $bin/traced32
cc $traced -Wl,-e,_text,-Ttext=0xffffffff81000000 -DKERNEL -o $bin/traced-kernel
