/* Code for made-up Intel PT traces: 64-bit, 32-bit, or with -DKERNEL a kernel. It never runs.
   The xtask walks it, picks the way of each branch, and sends indirect ones to a `leaf`. */

#define FUNCTION(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name
#ifdef __x86_64__
#define AX %rax
#define SYSCALL syscall
#else
#define AX %eax
#define SYSCALL int $0x80
#endif

        .text
#ifdef KERNEL
        .globl _text, _stext
_text:
_stext:
        nop
FUNCTION(system_call)
        swapgs
        sti
        call *AX
        call descend
        cli
        sysretq
END(system_call)

FUNCTION(interrupt)
        push AX
        call *AX
        pop AX
        iretq
END(interrupt)
#else
FUNCTION(_start)
        call descend
        call *AX
        call dispatch
        jne 1f
        call request
1:      call transact
        js 2f
        call idle
2:      jmp _start
END(_start)

FUNCTION(request)
        mov $1, %eax
        SYSCALL
        ptwrite %eax
        ret
END(request)

FUNCTION(transact)
        xbegin 2f
        call leaf_mix
        jo 1f
        xabort $1
1:      xend
2:      ret
END(transact)

FUNCTION(idle)
        xor %ecx, %ecx
        mwait
        ret
END(idle)

FUNCTION(dispatch)
        call 1f
1:      pop AX
        jmp *AX
END(dispatch)

FUNCTION(forever)
        pause
        jmp forever
END(forever)
#endif

FUNCTION(descend)
        inc %eax
        jle 1f
        call descend
1:      call leaf_copy
        ret
END(descend)

FUNCTION(leaf_copy)
1:      rep movsb
        loop 1b
        ret
END(leaf_copy)

FUNCTION(leaf_mix)
        mov -8(AX, AX, 4), %ecx
1:      imul $31, %ecx, %edx
        dec %ecx
        jz 2f
        ror $7, %edx
2:      cmp $0x100, %edx
        jb 1b
        ret
END(leaf_mix)
