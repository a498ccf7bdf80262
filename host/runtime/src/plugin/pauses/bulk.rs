//! Does long fills and copies of memory in steps.
//!
//! One such instruction can write all of memory, and a fresh page costs microseconds. So it becomes the call of a
//! function, added to its module, that runs the same instruction on a piece at a time.

use indexmap::IndexMap;
use wasm_encoder::{BlockType, Encode, Function, InstructionSink};
use wasmparser::Operator;

/// Under a millisecond's worth, even of fresh pages.
const STEP: i32 = 1 << 20;
/// Three `i32` and no result. The engine refuses 64-bit memories.
pub(super) const STEPPER_TYPE: [u8; 6] = [0x60, 3, 0x7f, 0x7f, 0x7f, 0];
/// Its parameters. A fill's source is the byte to write.
const TARGET: u32 = 0;
const SOURCE: u32 = 1;
const LENGTH: u32 = 2;

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Fill,
    Copy,
}

/// What an instruction does, if it can write more than a step. A constant just before it is its length.
pub(super) fn may_be_long(operator: &Operator<'_>, previous: Option<&Operator<'_>>) -> Option<Kind> {
    let kind = match operator {
        Operator::MemoryFill { .. } => Kind::Fill,
        Operator::MemoryCopy { .. } | Operator::MemoryInit { .. } => Kind::Copy,
        _ => return None,
    };
    (!matches!(previous, Some(Operator::I32Const { value: 0..=STEP }))).then_some(kind)
}

/// The functions that a module gains: one for each such instruction, with the memories and the segment that it names.
#[derive(Default)]
pub(super) struct Steppers<'a> {
    first: u32,
    instructions: IndexMap<&'a [u8], Kind>,
}

impl<'a> Steppers<'a> {
    /// Makes room for so many of the module's own functions, which keep their numbers.
    pub fn come_after(&mut self, functions: u32) {
        self.first = self.first.saturating_add(functions);
    }

    pub fn count(&self) -> usize {
        self.instructions.len()
    }

    /// Writes the call that stands for an instruction.
    pub fn call(&mut self, kind: Kind, instruction: &'a [u8], out: &mut Vec<u8>) {
        let (place, _) = self.instructions.insert_full(instruction, kind);
        InstructionSink::new(out).call(self.first.saturating_add(place as u32));
    }

    pub fn write_code(&self, out: &mut Vec<u8>) {
        self.instructions.iter().for_each(|(instruction, kind)| stepper(*kind, instruction).encode(out));
    }
}

/// A range that leaves the memory traps after some steps, not before the first. Nothing reads a trapped guest's memory.
fn stepper(kind: Kind, instruction: &[u8]) -> Function {
    let addresses: &[u32] = match kind {
        Kind::Fill => &[TARGET],
        Kind::Copy => &[TARGET, SOURCE],
    };
    let mut function = Function::new([]);
    let mut code = function.instructions();

    code.block(BlockType::Empty).local_get(LENGTH).i32_const(STEP).i32_le_u().br_if(0);
    // A range that ends past 4 GiB would wrap. The last instruction gets it whole, and traps.
    for address in addresses {
        code.local_get(*address).i32_const(0).local_get(LENGTH).i32_sub().i32_gt_u().br_if(0);
    }
    code.loop_(BlockType::Empty).local_get(LENGTH).i32_const(STEP).i32_sub().local_set(LENGTH);

    // The ranges may overlap, so a copy upwards takes its pieces from the end.
    if let Kind::Copy = kind {
        code.local_get(TARGET).local_get(SOURCE).i32_gt_u().if_(BlockType::Empty);
        code.local_get(TARGET).local_get(LENGTH).i32_add().local_get(SOURCE).local_get(LENGTH).i32_add();
        code.i32_const(STEP);
        function.raw(instruction.iter().copied()).instructions().else_();
    }
    function.instructions().local_get(TARGET).local_get(SOURCE).i32_const(STEP);
    let mut code = function.raw(instruction.iter().copied()).instructions();
    for address in addresses {
        code.local_get(*address).i32_const(STEP).i32_add().local_set(*address);
    }
    if let Kind::Copy = kind {
        code.end();
    }

    code.local_get(LENGTH).i32_const(STEP).i32_gt_u().br_if(0).end().end();
    code.local_get(TARGET).local_get(SOURCE).local_get(LENGTH);
    function.raw(instruction.iter().copied()).instructions().end();
    function
}
