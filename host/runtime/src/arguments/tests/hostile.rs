//! Each of these would hang or overflow the test's 2 MiB of stack if it were not bounded.

use serde_json::{Map, Value, json};

use super::{Schema, accept, compile, field, refusal};

fn load_error(schema: Value) -> String {
    Schema::compile(&schema).err().unwrap().to_string()
}

/// Definitions that each lead to the next.
fn chain(length: usize, link: impl Fn(Value) -> Value, last: Value) -> Value {
    let next = |n: usize| json!({"$ref": format!("#/$defs/{}", n + 1)});
    let mut definitions: Map<_, _> = (0..length).map(|n| (n.to_string(), link(next(n)))).collect();
    definitions.insert(length.to_string(), last);
    json!({"$ref": "#/$defs/0", "$defs": definitions})
}

fn nested(depth: usize, innermost: &str) -> String {
    format!("{}{innermost}{}", r#"{"v":"#.repeat(depth), "}".repeat(depth))
}

#[test]
fn references_that_loop_or_multiply_do_not_load() {
    assert!(load_error(json!({"$ref": "#"})).contains("refers to itself"));
    assert!(load_error(chain(3, |next| json!({"anyOf": [next]}), json!({"not": {"$ref": "#"}}))).contains("itself"));
    assert!(load_error(chain(28, |next| json!({"allOf": [next, next]}), json!({}))).contains("more than 100000"));
    assert!(load_error(chain(4000, |next| next, json!({}))).contains("chain of more than 64"));
    assert!(load_error(chain(6000, |next| json!({"items": next}), json!({}))).contains("5000 references"));
    let anchors: Vec<Value> = (0..30).map(|n| json!({"$dynamicAnchor": format!("a{n}")})).collect();
    assert!(load_error(json!({"prefixItems": anchors})).contains("dynamic anchors"));
}

#[test]
fn oversized_schemas_do_not_load() {
    let deep = (0..200).fold(json!({}), |inner, _| json!({"items": inner}));
    assert!(load_error(deep).contains("levels deep"));
    assert!(load_error(json!({"description": "x".repeat(5 << 20)})).contains("larger than 4 MiB"));
    assert!(
        load_error(json!({"properties": {"x".repeat(1 << 20): {"allOf": vec![json!({}); 100]}}})).contains("names")
    );
    assert!(load_error(json!({"pattern": "((a{1000}){1000}){1000}"})).contains("repetitions"));
    assert!(load_error(json!({"pattern": r"\p{L}{100000}"})).contains("cannot be used"));
    assert!(load_error(json!({"pattern": "a".repeat(10_000)})).contains("longer than"));
}

#[test]
fn patterns_that_would_take_much_memory_to_match_do_not_load() {
    let groups = "(a?)".repeat(300) + r"\p{L}{100}";
    let many: Vec<Value> = (0..1100).map(|n| json!({"pattern": format!("a[ab]{{9}}{n}")})).collect();
    let automata: Vec<Value> = (0..30).map(|n| json!({"pattern": format!("{}{n}", "(?=a+b)".repeat(20))})).collect();
    for schema in [
        json!({"pattern": groups}),
        json!({"patternProperties": {&groups: {}}}),
        json!({"allOf": many}),
        json!({"allOf": automata}),
    ] {
        assert!(load_error(schema).contains("could take over 256 MiB"));
    }
    let name = field(json!({"pattern": r"^(\p{L}|\p{N}|[ '-]){1,100}$"}));
    assert!(accept(&name, r#"{"v":"Zoë d'Arc 2"}"#).is_ok() && accept(&name, r#"{"v":"Zoë!"}"#).is_err());
}

#[test]
fn json_inside_strings_cannot_swell() {
    let text = format!("[{}[]]", "[],".repeat(800_000));
    let refused = field(json!({"type": "array"})).accept(json!({"v": text}).into(), true);
    assert!(refused.unwrap_err().contains("too many JSON values"));
}

#[test]
fn the_deepest_schema_and_the_deepest_value_work() {
    let deep = compile((0..125).fold(json!({"type": "integer"}), |inner, _| json!({"additionalProperties": inner})));
    assert_eq!(accept(&deep, &nested(125, "\"1\"")).unwrap(), nested(125, "1"));
    let long = compile(chain(1000, |next| json!({"properties": {"v": next}}), json!({})));
    assert!(accept(&long, &nested(126, "1")).is_ok());

    let node = json!({"type": "object", "properties": {"v": {"$ref": "#"}, "d": {"default": 0}}});
    let tree = compile(json!({"anyOf": [{"type": "integer"}, {"$ref": "#/$defs/node"}], "$defs": {"node": node}}));
    assert_eq!(accept(&tree, &nested(126, "\"1\"")).unwrap().matches(r#""d":0"#).count(), 126);
    assert!(refusal(&tree, &nested(126, "true")).ends_with("got true"));
}

#[test]
fn long_chains_at_every_level_do_not_overflow_the_stack() {
    let last = json!({"properties": {"v": {"$ref": "#"}}, "type": "object"});
    let schema = compile(chain(30, |next| json!({"anyOf": [next, false], "unevaluatedProperties": true}), last));
    assert!(refusal(&schema, &nested(126, "1")).contains("cannot be checked"));
}

#[test]
fn recursion_that_doubles_at_each_level_ends() {
    let branch = |extra: &str| json!({"type": "object", "properties": {"v": {"$ref": "#"}, extra: {}}});
    let schema = compile(json!({"anyOf": [branch("a"), branch("b")]}));
    assert!(!schema.is_cheap(10));
    assert!(accept(&schema, &nested(60, "{}")).is_ok());
    assert!(refusal(&schema, &nested(60, "1")).contains("takes too long"));
}

#[test]
fn a_recursive_tagged_union_is_not_exponential() {
    let operator =
        |n: usize| json!({"type": "object", "properties": {"op": {"const": format!("op{n}")}, "v": {"$ref": "#"}}});
    let branches: Vec<Value> = (0..10).map(operator).chain([json!({"type": "integer"})]).collect();
    let schema = compile(json!({"oneOf": branches}));
    let around = |innermost| nested(50, innermost).replace('}', r#","op":"op7"}"#);
    assert_eq!(accept(&schema, &around("\"1\"")).unwrap(), around("1"));
    assert!(refusal(&schema, &around("true")).ends_with("got true"));
}

#[test]
fn backtracking_ends() {
    let text = "a".repeat(3000) + "!";
    assert!(refusal(&field(json!({"pattern": "^(a+)+$"})), &json!({"v": text}).to_string()).contains("matching"));
    for pattern in [r"^(a|a|(?=a)a)+\1$", r"(?=(?:(?=(?:(?=.*!).)*!).)*!)b"] {
        let schema = field(json!({"pattern": pattern}));
        assert!(!schema.is_cheap(10));
        assert!(refusal(&schema, &json!({"v": text}).to_string()).contains("cannot be checked"));
        let schema = compile(json!({"patternProperties": {pattern: false}}));
        assert!(refusal(&schema, &json!({&text: 1}).to_string()).contains("cannot be checked"));
    }
    let wide = field(json!({"pattern": "a[ab]{5000}c"}));
    assert!(refusal(&wide, &json!({"v": "ab".repeat(1 << 20)}).to_string()).contains("too long for"));
}

#[test]
fn look_around_works() {
    let email = r"^(?!\.)(?!.*\.\.)([A-Za-z0-9_'+\-\.]*)[A-Za-z0-9_+-]@([A-Za-z0-9][A-Za-z0-9\-]*\.)+[A-Za-z]{2,}$";
    let schema = field(json!({"type": "string", "pattern": email}));
    assert!(accept(&schema, r#"{"v":"a.b@example.com"}"#).is_ok());
    assert!(refusal(&schema, r#"{"v":"a..b@example.com"}"#).contains("matching"));
}

#[test]
fn items_chosen_to_collide_are_still_linear() {
    let bracket =
        |n: u32| (0..15).map(|bit| if n >> bit & 1 == 0 { json!([]) } else { json!([[]]) }).collect::<Value>();
    let items: Vec<Value> = (0..20_000).flat_map(|n| [bracket(n), json!(u64::MAX - u64::from(n))]).collect();
    assert!(field(json!({"uniqueItems": true})).accept(json!({"v": items}).into(), true).is_ok());
}

#[test]
fn a_long_enum_on_many_items_ends() {
    let values: Vec<Value> = (0..20_000).map(|n| json!([n])).collect();
    let schema = field(json!({"items": {"enum": values}}));
    assert!(refusal(&schema, &json!({"v": vec![[19_999]; 50_000]}).to_string()).contains("takes too long"));
}

#[test]
fn defaults_cannot_multiply() {
    let item = json!({"properties": {"text": {"default": "x".repeat(1 << 20)}}});
    let many = json!({"v": vec![json!({}); 10_000]}).to_string();
    assert!(refusal(&field(json!({"items": item})), &many).contains("more than 16 MiB"));
    let mut item = item;
    item["required"] = json!(["text"]);
    assert!(refusal(&field(json!({"items": item})), &many).contains("more than 16 MiB"));
}

#[test]
fn large_honest_input_works() {
    let properties: Map<_, _> =
        (0..1000).map(|n| (format!("p{n}"), json!({"type": "integer", "default": n}))).collect();
    let wide = compile(json!({"properties": properties, "additionalProperties": false}));
    assert_eq!(wide.accept(r#"{"p7":"1"}"#.into(), true).unwrap().as_object().unwrap().len(), 1000);

    let base64 = field(json!({"type": "string", "pattern": "^[A-Za-z0-9+/]*={0,2}$"}));
    assert!(base64.accept(json!({"v": "QUJD".repeat(4 << 20)}).into(), true).is_ok());
    assert!(base64.is_cheap(1000) && !base64.is_cheap(1 << 20));

    let rows = field(json!({"items": {"properties": {"n": {"type": "integer"}, "on": {"default": true}}}}));
    let mended = rows.accept(json!({"v": vec![json!({"n": "1"}); 100_000]}).into(), true).unwrap();
    assert_eq!(mended["v"][99_999], json!({"n": 1, "on": true}));
}
