//! Rewrites a component so that its guest can be paused where Wasmtime alone could not pause it.
//!
//! Wasmtime checks fuel at a function's entry, at each loop, and after an instruction that writes many bytes.

mod bulk;
mod exits;
#[cfg(test)]
mod tests;

use std::collections::HashSet;

use wasmparser::{BinaryReader, FunctionBody, ImportSectionReader, Parser, TypeRef, TypeSectionReader};

use bulk::Steppers;
use exits::Exits;

const DEEPEST: usize = 100;
const HEADER_BYTES: usize = 8;
/// Sections of a component.
const MODULE: u8 = 1;
const COMPONENT: u8 = 4;
/// Sections of a core module.
const CUSTOM: u8 = 0;
const TYPES: u8 = 1;
const IMPORTS: u8 = 2;
const FUNCTIONS: u8 = 3;
const CODE: u8 = 10;

/// The same component, with more checks. The compiler validates the result.
pub(super) fn added_to(wasm: &[u8]) -> wasmtime::Result<Vec<u8>> {
    let mut out = Vec::with_capacity(wasm.len() + wasm.len() / 16);
    component_or_module(BinaryReader::new(wasm, 0), &mut out, 0)?;
    Ok(out)
}

fn component_or_module(mut reader: BinaryReader<'_>, out: &mut Vec<u8>, depth: usize) -> wasmtime::Result<()> {
    wasmtime::ensure!(depth < DEEPEST, "its components nest too deeply");
    let header = reader.read_bytes(HEADER_BYTES)?;
    out.extend_from_slice(header);
    if !Parser::is_component(header) {
        return module(reader, out);
    }
    each_section(reader, out, |id, content, out| match id {
        MODULE | COMPONENT => component_or_module(content, out, depth + 1),
        _ => copy(content, out),
    })
}

fn module(reader: BinaryReader<'_>, out: &mut Vec<u8>) -> wasmtime::Result<()> {
    // The code comes last, but it decides what the sections before it gain.
    let (mut types, mut steppers, mut code) = (0, Steppers::default(), Vec::new());
    let mut seen = HashSet::new();
    each_section(reader.clone(), &mut Vec::new(), |id, mut content, _| {
        wasmtime::ensure!(id == CUSTOM || seen.insert(id), "one of its modules repeats a section");
        match id {
            TYPES => {
                for group in TypeSectionReader::new(content)? {
                    types += group?.types().len();
                }
            }
            IMPORTS => {
                for import in ImportSectionReader::new(content)?.into_imports() {
                    steppers.come_after(u32::from(matches!(import?.ty, TypeRef::Func(_))));
                }
            }
            FUNCTIONS => steppers.come_after(content.read_var_u32()?),
            CODE => {
                content.read_var_u32()?;
                while !content.eof() {
                    sized(&mut code, |out| function(FunctionBody::new(content.read_reader()?), &mut steppers, out))?;
                }
            }
            _ => {}
        }
        Ok(())
    })?;

    each_section(reader, out, |id, mut content, out| match id {
        TYPES => {
            recount(&mut content, 1, out)?;
            copy(content, out).map(|()| out.extend(bulk::STEPPER_TYPE))
        }
        FUNCTIONS => {
            recount(&mut content, steppers.count(), out)?;
            let their_type = number(u32::try_from(types)?);
            copy(content, out).map(|()| out.extend(their_type.repeat(steppers.count())))
        }
        CODE => {
            recount(&mut content, steppers.count(), out)?;
            out.append(&mut code);
            steppers.write_code(out);
            Ok(())
        }
        _ => copy(content, out),
    })
}

fn function<'a>(body: FunctionBody<'a>, steppers: &mut Steppers<'a>, out: &mut Vec<u8>) -> wasmtime::Result<()> {
    let (bytes, place) = (body.as_bytes(), |offset: u64| (offset - body.range().start) as usize);
    let (mut operators, mut exits, mut previous) = (body.get_operators_reader()?, Exits::of(&body), None);
    out.extend_from_slice(&bytes[..place(operators.original_position())]);
    while !operators.eof() {
        let (operator, offset) = operators.read_with_offset()?;
        let instruction = &bytes[place(offset)..place(operators.original_position())];
        exits.check_before(&operator, out);
        match bulk::may_be_long(&operator, previous.as_ref()) {
            Some(kind) => steppers.call(kind, instruction, out),
            None => out.extend_from_slice(instruction),
        }
        previous = Some(operator);
    }
    Ok(())
}

fn each_section<'a>(
    mut reader: BinaryReader<'a>,
    out: &mut Vec<u8>,
    mut write: impl FnMut(u8, BinaryReader<'a>, &mut Vec<u8>) -> wasmtime::Result<()>,
) -> wasmtime::Result<()> {
    while !reader.eof() {
        let (id, content) = (reader.read_u8()?, reader.read_reader()?);
        out.push(id);
        sized(out, |out| write(id, content, out))?;
    }
    Ok(())
}

fn copy(mut content: BinaryReader<'_>, out: &mut Vec<u8>) -> wasmtime::Result<()> {
    out.extend_from_slice(content.read_bytes(content.bytes_remaining())?);
    Ok(())
}

/// Passes on the count that begins a section, raised by so many.
fn recount(content: &mut BinaryReader<'_>, more: usize, out: &mut Vec<u8>) -> wasmtime::Result<()> {
    out.extend(number(content.read_var_u32()?.saturating_add(u32::try_from(more)?)));
    Ok(())
}

/// Writes something with its size before it.
fn sized(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> wasmtime::Result<()>) -> wasmtime::Result<()> {
    out.extend(number(0));
    let start = out.len();
    write(out)?;
    let size = number(u32::try_from(out.len() - start)?);
    out[start - size.len()..start].copy_from_slice(&size);
    Ok(())
}

/// LEB128 at its longest, so that a size can be filled in afterwards.
fn number(value: u32) -> [u8; 5] {
    std::array::from_fn(|place| (value >> (7 * place)) as u8 & 0x7f | if place < 4 { 0x80 } else { 0 })
}
