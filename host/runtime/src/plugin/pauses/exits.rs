//! Makes large functions check their fuel as they return.
//!
//! A guest that has recursed deeply could otherwise run every frame's remaining code on its way back with no check at
//! all, for hours. An empty loop before each exit closes that.

use wasm_encoder::{BlockType, InstructionSink};
use wasmparser::{FunctionBody, Operator};

/// Smaller functions would feel the check most. A stack full of them unwinds in a moment, bar touching fresh pages.
const LARGE_BYTES: usize = 512;

/// Follows the instructions of one function.
pub(super) struct Exits {
    is_large: bool,
    /// The number of the label that is the function itself.
    outermost: u32,
}

impl Exits {
    pub fn of(body: &FunctionBody<'_>) -> Self {
        Self { is_large: body.as_bytes().len() >= LARGE_BYTES, outermost: 0 }
    }

    /// Writes a check if the next instruction needs one.
    pub fn check_before(&mut self, operator: &Operator<'_>, out: &mut Vec<u8>) {
        if self.is_large && may_exit(operator, self.outermost) {
            InstructionSink::new(out).loop_(BlockType::Empty).end();
        }
        match operator {
            Operator::Block { .. } | Operator::Loop { .. } | Operator::If { .. } => self.outermost += 1,
            Operator::End => self.outermost = self.outermost.saturating_sub(1),
            _ => {}
        }
    }
}

/// A tail call meets its callee's check, and the engine refuses exceptions.
fn may_exit(operator: &Operator<'_>, outermost: u32) -> bool {
    match operator {
        Operator::Return => true,
        Operator::End => outermost == 0,
        Operator::Br { relative_depth }
        | Operator::BrIf { relative_depth }
        | Operator::BrOnCast { relative_depth, .. }
        | Operator::BrOnCastFail { relative_depth, .. }
        | Operator::BrOnNull { relative_depth }
        | Operator::BrOnNonNull { relative_depth } => *relative_depth == outermost,
        Operator::BrTable { targets } => {
            targets.targets().flatten().chain([targets.default()]).any(|it| it == outermost)
        }
        _ => false,
    }
}
