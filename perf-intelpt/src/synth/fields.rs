//! Operands that go from a packet into a payload unchanged, reserved bits included.

/// The operand of an MWAIT packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mwait(pub u64);

impl Mwait {
    /// The sleep state asked for: the instruction's EAX.
    pub fn hints(self) -> u8 {
        self.0 as u8
    }

    /// What may end the sleep: the low two bits of its ECX.
    pub fn extensions(self) -> u8 {
        (self.0 >> 32) as u8 & 3
    }
}

/// The operand of a PWRE packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PowerEntry(pub u64);

impl PowerEntry {
    /// Whether the hardware chose to sleep, not an instruction.
    pub fn by_hardware(self) -> bool {
        self.0 & 0x80 != 0
    }

    /// The thread's C-state.
    pub fn state(self) -> u8 {
        nibble(self.0, 3)
    }

    /// The sub-state within that.
    pub fn sub_state(self) -> u8 {
        nibble(self.0, 2)
    }
}

/// The operand of a PWRX packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PowerExit(pub u64);

impl PowerExit {
    /// The deepest C-state that the core reached.
    pub fn deepest_state(self) -> u8 {
        nibble(self.0, 0)
    }

    /// The C-state that the core woke from.
    pub fn last_state(self) -> u8 {
        nibble(self.0, 1)
    }

    /// What woke it, one bit for each cause.
    pub fn wake_reason(self) -> u8 {
        nibble(self.0, 2)
    }
}

/// The content of an EVD packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventData {
    /// What the value is: 0 for a fault's address, 1 and 2 for a VM exit's qualification and reason.
    pub kind: u8,
    /// The value.
    pub value: u64,
}

fn nibble(bits: u64, index: u32) -> u8 {
    (bits >> (4 * index)) as u8 & 0xf
}
