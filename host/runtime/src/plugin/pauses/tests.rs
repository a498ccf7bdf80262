use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use wasmtime::{Engine, Func, Instance, Memory, MemoryType, Module, Store, Trap};

use crate::sandbox::Layout;

const MIB: u32 = 1 << 20;
const INSTRUCTIONS: [&str; 6] = [
    "memory.fill $ours",
    "memory.fill $theirs",
    "memory.copy $ours $ours",
    "memory.copy $ours $theirs",
    "memory.copy $alias $theirs",
    "memory.init $ours $segment",
];

fn noise(bytes: u32, seed: u64) -> Vec<u8> {
    let mut noise = vec![0; bytes as usize];
    fastrand::Rng::with_seed(seed).fill(&mut noise);
    noise
}

/// A module as it was written and as it is rewritten, which exports each instruction under its own text.
fn both_modules() -> [Module; 2] {
    let functions = INSTRUCTIONS.map(|it| {
        format!(r#"(func (export "{it}") (param i32 i32 i32) local.get 0 local.get 1 local.get 2 {it} call $nothing)"#)
    });
    let segment: String = noise(5 * MIB / 2, 1).iter().map(|byte| char::from(b'a' + byte % 26)).collect();
    let wasm = wat::parse_str(format!(
        r#"(module (import "" "" (memory $theirs 1)) (import "" "" (func $nothing)) (import "" "" (memory $alias 1))
             (memory $ours (export "ours") 64) (data $segment "{segment}") {})"#,
        functions.concat()
    ))
    .unwrap();
    let engine = Engine::new(&Layout::Compact.config()).unwrap();
    [&wasm, &super::added_to(&wasm).unwrap()].map(|wasm| Module::new(&engine, wasm).unwrap())
}

/// A digest of each memory after the instruction.
fn run(module: &Module, instruction: &str, operands: (u32, u32, u32), before: &[u8]) -> Result<[u128; 2], Trap> {
    let mut store = Store::new(module.engine(), ());
    store.set_fuel(u64::MAX).unwrap();
    let theirs = Memory::new(&mut store, MemoryType::new(64, None).unwrap()).unwrap();
    let imports = [theirs.into(), Func::wrap(&mut store, || ()).into(), theirs.into()];
    let instance = Instance::new(&mut store, module, &imports).unwrap();
    let ours = instance.get_memory(&mut store, "ours").unwrap();
    theirs.write(&mut store, 0, before).unwrap();
    ours.write(&mut store, 0, &before[1..]).unwrap();
    let function = instance.get_typed_func::<_, ()>(&mut store, instruction).unwrap();
    function.call(&mut store, operands).map_err(|error| error.downcast::<Trap>().unwrap())?;
    Ok([ours, theirs].map(|memory| xxhash_rust::xxh3::xxh3_128(memory.data(&store))))
}

#[test]
fn a_stepped_instruction_does_what_the_whole_one_does() {
    let ([whole, stepped], before) = (both_modules(), noise(4 * MIB, 2));
    let near =
        |mibs: std::ops::Range<u32>| (mibs, -1..=1).prop_map(|(mibs, off)| (mibs * MIB).wrapping_add_signed(off));
    let address = || prop_oneof![0..MIB, 0..9_u32, near(0..3)];
    let operands = (address(), address(), prop_oneof![0..3 * MIB, near(0..5)]);
    let config = Config { cases: 40, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    proptest!(config, |(operands in operands)| {
        for it in INSTRUCTIONS {
            prop_assert_eq!(run(&stepped, it, operands, &before), run(&whole, it, operands, &before), "{}", it);
        }
    });
}

#[test]
fn a_range_does_not_wrap_around_the_largest_memory() {
    let engine = Engine::new(&Layout::Compact.config()).unwrap();
    let top = 0_u32.wrapping_sub(2 * MIB);
    for (instruction, target, source) in [("memory.fill", top, 1), ("memory.copy", top, 0), ("memory.copy", 0, top)] {
        let text = format!(
            r#"(module (memory 65536) (func (export "run") (param i32)
                 ({instruction} (i32.const {target}) (i32.const {source}) (local.get 0))))"#
        );
        let module = Module::new(&engine, super::added_to(&wat::parse_str(text).unwrap()).unwrap()).unwrap();
        let mut store = Store::new(&engine, ());
        store.set_fuel(u64::MAX).unwrap();
        let run =
            Instance::new(&mut store, &module, &[]).unwrap().get_typed_func::<u32, ()>(&mut store, "run").unwrap();
        run.call(&mut store, 2 * MIB).unwrap();
        assert_eq!(run.call(&mut store, 2 * MIB + 1).unwrap_err().downcast::<Trap>().unwrap(), Trap::MemoryOutOfBounds);
    }
}

#[test]
fn a_repeated_section_is_refused_before_it_can_multiply_the_work() {
    let wasm = [wat::parse_str("(module (func))").unwrap(), vec![super::CODE, 1, 0]].concat();
    assert_eq!(super::added_to(&wasm).unwrap_err().to_string(), "one of its modules repeats a section");
}

#[test]
fn what_has_64_bit_addresses_is_refused() {
    let engine = Engine::new(&Layout::Compact.config()).unwrap();
    for text in ["(module (memory i64 1))", "(module (table i64 1 funcref))"] {
        let wasm = super::added_to(&wat::parse_str(text).unwrap()).unwrap();
        assert!(format!("{:#}", Module::new(&engine, wasm).unwrap_err()).contains("64"), "{text}");
    }
}
