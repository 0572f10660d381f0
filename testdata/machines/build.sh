#!/bin/sh
# Builds crash.c for each architecture, and keeps the state in which it ends as NAME.state.
# Needs clang, lld, mold and qemu-user.
set -eu
cd "$(dirname "$0")"

tables="-fasynchronous-unwind-tables -fomit-frame-pointer"
none="-fno-asynchronous-unwind-tables -fno-unwind-tables"
chain="$none -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer"

# make NAME TARGET EMULATOR FLAGS...
make() {
    name=$1 target=$2 emulator=$3
    shift 3
    clang --target="$target" -O1 -ffreestanding -fno-pic -fno-ident -fdebug-compilation-dir=. -Wall \
        "$@" -c crash.c -o crash.o
    [ "$emulator" = s390x ] && linker="mold -m elf64_s390" || linker=ld.lld
    $linker -static --image-base=0x400000 --no-rosegment -z norelro -z max-page-size=4096 \
        --eh-frame-hdr crash.o -o "$name"
    env -i PADDING="$(printf %0256d 0)" "$(command -v "qemu-$emulator")" "./$name" >"$name.state"
    chmod -x "$name"
    rm crash.o
}

make x86_64 x86_64-linux-gnu x86_64 $tables
make x86_64-chain x86_64-linux-gnu x86_64 $chain
make x86_64-debug x86_64-linux-gnu x86_64 $none -fomit-frame-pointer -gline-tables-only
make i386 i386-linux-gnu i386 $tables
make i386-chain i386-linux-gnu i386 $chain
make aarch64 aarch64-linux-gnu aarch64 $tables -mbranch-protection=pac-ret
make aarch64-chain aarch64-linux-gnu aarch64 $chain -mbranch-protection=pac-ret
make arm armv7-linux-gnueabihf arm $tables
make arm-thumb armv7-linux-gnueabihf arm $tables -mthumb
make arm-chain armv7-linux-gnueabihf arm $chain
make arm-debug armv7-linux-gnueabihf arm $none -fomit-frame-pointer -mthumb -gline-tables-only
make riscv64 riscv64-linux-gnu riscv64 $tables -mno-relax
make riscv64-chain riscv64-linux-gnu riscv64 $chain -mno-relax
make ppc64 powerpc64le-linux-gnu ppc64le $tables
make ppc64-chain powerpc64le-linux-gnu ppc64le $chain
make s390x s390x-linux-gnu s390x $tables
make s390x-chain s390x-linux-gnu s390x $chain -mbackchain
