//! The few names of the kernel's that are known without it.

use crate::print::program::Names;

/// Before Linux 4.1, formats had the names of enumerators. These never changed.
const SOFT_INTERRUPTS: [&str; 10] = [
    "HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU",
];

/// Xen's hypercalls by number, with `-` for those that the kernel has no name for.
const HYPERCALLS: &str = "set_trap_table mmu_update set_gdt stack_switch set_callbacks \
    fpu_taskswitch sched_op_compat dom0_op set_debugreg get_debugreg update_descriptor - memory_op \
    multicall update_va_mapping set_timer_op event_channel_op_compat xen_version console_io \
    physdev_op_compat grant_table_op vm_assist update_va_mapping_otherdomain iret vcpu_op \
    set_segment_base mmuext_op acm_op nmi_op sched_op callback_op xenoprof_op event_channel_op \
    physdev_op hvm_op - - - - - - - - - - - - - arch_0 arch_1 arch_2 arch_3 arch_4 arch_5 arch_6 \
    arch_7";

pub fn constant(name: &str) -> Option<u64> {
    match name {
        "false" | "HRTIMER_NORESTART" => Some(0),
        "true" | "HRTIMER_RESTART" => Some(1),
        "BLOCK_IOPOLL_SOFTIRQ" => constant("IRQ_POLL_SOFTIRQ"),
        _ => {
            let kind = name.strip_suffix("_SOFTIRQ")?;
            (0..)
                .zip(SOFT_INTERRUPTS)
                .find(|(_, own)| *own == kind)
                .map(|(number, _)| number)
        }
    }
}

pub fn hypercalls() -> Names {
    let named = (0..)
        .zip(HYPERCALLS.split(' '))
        .filter(|(_, name)| *name != "-");
    named
        .map(|(number, name)| (number, format!("({name})").into_bytes().into()))
        .collect()
}
