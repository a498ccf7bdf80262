use serde_json::{Value, json};

use super::{Schema, accept, compile, field, refusal};

/// Ways to reach a subschema, each with the JSON on either side of the value that it checks.
fn settings(inner: &Value) -> Vec<(Schema, &'static str, &'static str)> {
    let at = |schema: Value| json!({"properties": {"v": schema}, "required": ["v"], "$defs": {"it": inner}});
    let it = json!({"$ref": "#/$defs/it"});
    let tagged = |tag: &str, of: &Value| json!({"properties": {"t": {"const": tag}, "x": of}, "required": ["t", "x"]});
    let holder = json!({"properties": {"x": it}, "required": ["x"]});
    let old = json!({"$schema": "http://json-schema.org/draft-07/schema#", "properties": {"v": {"items": [inner]}}});
    let anchored = json!({"properties": {"v": {"$ref": "other#it"}}, "required": ["v"],
        "$defs": {"other": {"$id": "other", "$defs": {"it": {"$anchor": "it", "allOf": [inner]}}}}});
    [
        (at(inner.clone()), r#"{"v":"#, "}"),
        (at(it.clone()), r#"{"v":"#, "}"),
        (anchored, r#"{"v":"#, "}"),
        (at(json!({"allOf": [{}, it]})), r#"{"v":"#, "}"),
        (at(json!({"anyOf": [{"const": ["other"]}, it]})), r#"{"v":"#, "}"),
        (at(json!({"oneOf": [it, {"const": {"other": 1}}]})), r#"{"v":"#, "}"),
        (at(json!({"items": {"items": it}})), r#"{"v":[["#, "]]}"),
        (at(json!({"prefixItems": [{}, it]})), r#"{"v":[0,"#, "]}"),
        (old, r#"{"v":["#, "]}"),
        (at(json!({"additionalProperties": it})), r#"{"v":{"a/b~":"#, "}}"),
        (at(json!({"allOf": [{"properties": {"n": {}}}], "unevaluatedProperties": it})), r#"{"v":{"n":"7","x":"#, "}}"),
        (at(json!({"allOf": [{"prefixItems": [{}]}], "unevaluatedItems": it})), r#"{"v":["7","#, "]}"),
        (at(json!({"patternProperties": {"^x %": it}})), r#"{"v":{"x %":"#, "}}"),
        (at(json!({"oneOf": [tagged("a", &json!({})), tagged("b", &it)]})), r#"{"v":{"t":"b","x":"#, "}}"),
        (at(json!({"if": {"required": ["x"]}, "then": holder})), r#"{"v":{"x":"#, "}}"),
        (at(json!({"dependentSchemas": {"x": holder}})), r#"{"v":{"x":"#, "}}"),
    ]
    .map(|(schema, before, after)| (compile(schema), before, after))
    .into()
}

#[track_caller]
fn everywhere(inner: Value, cases: &[(&str, Option<&str>)]) {
    for (schema, before, after) in settings(&inner) {
        for (sent, received) in cases {
            let text = format!("{before}{sent}{after}");
            let result = accept(&schema, &text);
            let received = received.map(|received| format!("{before}{received}{after}"));
            assert_eq!(result.clone().ok(), received, "{text} for {inner}: {result:?}");
        }
    }
}

#[test]
fn integers_arrive_exact_or_not_at_all() {
    let same = ["7", "9007199254740993", "18446744073709551615", "-9223372036854775808"].map(|it| (it, Some(it)));
    everywhere(json!({"type": "integer"}), &same);
    let mended = [(r#""7""#, "7"), ("3.0", "3"), (r#""3.0""#, "3"), ("-0", "0"), ("-2.50e3", "-2500"), ("100e-2", "1")];
    everywhere(json!({"type": "integer"}), &mended.map(|(sent, received)| (sent, Some(received))));
    let refused = [
        "7.5",
        r#""7.5""#,
        r#""007""#,
        r#""1,500""#,
        r#""""#,
        "true",
        "18446744073709551616",
        "-9223372036854775809",
        r#""18446744073709551616""#,
        "9007199254740993.0",
        "1e30",
        "100000000000000000000",
        "1.00000000000000000001",
        "-4503599627370497.5",
        "1e-400",
    ];
    everywhere(json!({"type": "integer"}), &refused.map(|sent| (sent, None)));
}

#[test]
fn an_unevaluated_integer_is_exact_though_an_untaken_branch_names_it() {
    let (integer, then) = (json!({"type": "integer"}), json!({"properties": {"x": {}}}));
    let members = field(json!({"if": {"required": ["on"]}, "then": then, "unevaluatedProperties": integer}));
    assert_eq!(accept(&members, r#"{"v":{"x":3.0,"y":"4"}}"#).unwrap(), r#"{"v":{"x":3,"y":4}}"#);
    assert_eq!(accept(&members, r#"{"v":{"x":3.0,"on":1}}"#).unwrap(), r#"{"v":{"x":3.0,"on":1}}"#);
    assert!(refusal(&members, r#"{"v":{"x":9007199254740993.0}}"#).contains("rounded"));

    let items = field(json!({"contains": {"type": "string"}, "unevaluatedItems": integer}));
    assert_eq!(accept(&items, r#"{"v":["7",3.0]}"#).unwrap(), r#"{"v":["7",3]}"#);
    assert!(refusal(&items, r#"{"v":["7",1e30]}"#).contains("rounded"));
}

#[test]
fn other_scalars_are_read_out_of_quotes() {
    everywhere(json!({"type": "number"}), &[(r#""2.5""#, Some("2.5")), ("3.0", Some("3.0")), (r#""NaN""#, None)]);
    let written_in_full = [("100000000000000000000", Some("1e+20")), ("100000000000000000001", None)];
    everywhere(json!({"type": "number"}), &written_in_full);
    let long = [
        (r#""0.30000000000000004""#, Some("0.30000000000000004")),
        (r#""-2.5000000000000000000e3""#, Some("-2500.0")),
        (r#""1234567890123456.78""#, None),
        (r#""0.1234567890123456789012""#, None),
        ("12345678901234567.89", None),
    ];
    everywhere(json!({"type": "number"}), &long);
    let either = json!({"anyOf": [{"type": "integer"}, {"type": "number"}]});
    everywhere(either, &[("1e30", Some("1e+30")), ("3.0", Some("3"))]);
    everywhere(json!({"type": "boolean"}), &[(r#""false""#, Some("false")), (r#""no""#, None), ("0", None)]);
    everywhere(json!({"enum": [1, 2]}), &[(r#""2""#, Some("2")), ("2.0", Some("2")), (r#""3""#, None)]);
}

#[test]
fn a_valid_string_stays_a_string() {
    let same = [r#""01234""#, r#""[4, 5]""#, r#""null""#, r#"",}""#, r#""7""#].map(|it| (it, Some(it)));
    everywhere(json!({"type": "string"}), &same);
    everywhere(json!({"anyOf": [{"type": "integer"}, {"type": "string"}]}), &same);
    everywhere(json!({"type": "string"}), &[("1234", None)]);
    everywhere(json!({"anyOf": [{"const": "all"}, {"type": "integer"}]}), &[(r#""7""#, Some("7"))]);
}

#[test]
fn containers_are_read_out_of_quotes() {
    let list = json!({"type": "array", "items": {"type": "integer"}});
    everywhere(
        list,
        &[(r#""[4,5]""#, Some("[4,5]")), (r#""[\"4\",5.0,]""#, Some("[4,5]")), (r#""[4,""#, None), ("4", None)],
    );
    everywhere(json!({"type": "object"}), &[(r#""{\"a\":1}""#, Some(r#"{"a":1}"#)), (r#""{\"a\":1,\"a\":2}""#, None)]);
}

#[test]
fn null_means_absent_only_for_an_optional_field_that_refuses_it() {
    let properties = json!({"a": {"type": "string"}, "b": {"type": "string"}, "c": {"type": ["string", "null"]}});
    let cases = [(r#"{"b":null,"a":"x","c":null}"#, Some(r#"{"a":"x","c":null}"#)), (r#"{"a":null}"#, None)];
    everywhere(json!({"type": "object", "properties": properties, "required": ["a"]}), &cases);
}

#[test]
fn valid_defaults_are_filled_in() {
    let inner = json!({"type": "object", "default": {}, "properties": {"n": {"type": "integer", "default": 2.0}}});
    let properties =
        json!({"unit": {"type": "string", "default": "C"}, "bad": {"type": "string", "default": 1}, "in": inner});
    let filled = Some(r#"{"unit":"C","in":{"n":2}}"#);
    let kept = r#"{"in":{"n":5},"unit":"F"}"#;
    let cases = [("{}", filled), (r#"{"unit":null}"#, filled), (kept, Some(kept))];
    everywhere(json!({"type": "object", "properties": properties}), &cases);
}

#[test]
fn a_required_field_takes_its_default_only_when_left_out() {
    let schema = field(json!({"type": "integer", "default": 4}));
    assert_eq!(accept(&schema, "{}").unwrap(), r#"{"v":4}"#);
    assert!(accept(&schema, r#"{"v":null}"#).is_err());
    assert!(schema.accept("{}".into(), false).is_err());
}

#[test]
fn a_default_serves_a_part_that_requires_the_field_elsewhere() {
    let (has, needs) = (json!({"properties": {"n": {"default": 4}}}), json!({"type": "object", "required": ["n"]}));
    everywhere(json!({"allOf": [has, needs]}), &[("{}", Some(r#"{"n":4}"#))]);
    let conditional = compile(json!({"allOf": [has], "if": {"required": ["m"]}, "then": needs}));
    assert_eq!(accept(&conditional, r#"{"m":1}"#).unwrap(), r#"{"m":1,"n":4}"#);
}

#[test]
fn a_field_that_may_be_null_has_the_default_of_its_other_branch() {
    let (five, text) = (json!({"type": "integer", "default": 5}), json!({"type": "string"}));
    let properties = json!({"a": {"anyOf": [five, {"type": "null"}]}, "b": {"anyOf": [five, text]}});
    assert_eq!(accept(&compile(json!({"properties": properties})), "{}").unwrap(), r#"{"a":5}"#);
}

#[test]
fn a_default_that_breaks_another_rule_is_left_out() {
    let properties = json!({"id": {}, "name": {"default": "x"}, "limit": {"default": 5}});
    let schema = compile(json!({"properties": properties, "oneOf": [{"required": ["id"]}, {"required": ["name"]}]}));
    assert_eq!(accept(&schema, r#"{"id":1}"#).unwrap(), r#"{"id":1,"limit":5}"#);
}

#[test]
fn a_recursive_default_is_filled_once() {
    let schema = compile(json!({"properties": {"next": {"$ref": "#", "default": {}}}}));
    assert_eq!(accept(&schema, "{}").unwrap(), r#"{"next":{}}"#);
}

#[test]
fn two_readings_are_refused() {
    let branch = |a: &str, b: &str| json!({"properties": {"a": {"type": a}, "b": {"type": b}}});
    let schema = compile(json!({"anyOf": [branch("integer", "string"), branch("string", "integer")]}));
    assert!(accept(&schema, r#"{"a":"1","b":"2"}"#).is_err());
    assert_eq!(accept(&schema, r#"{"a":"1","b":"x"}"#).unwrap(), r#"{"a":1,"b":"x"}"#);
}

#[test]
fn wrappings_come_off_only_with_repair_on() {
    let schema = field(json!({}));
    for text in [
        r#"{"v":[",]",],}"#,
        "```json\r\n{\"v\":[\",]\"]}\r\n```\n",
        "```\n{\"v\":[\",]\" , \n]}```",
        "\u{feff}{\"v\":[\",]\"]}",
        r#""{\"v\":[\",]\"]}""#,
    ] {
        assert_eq!(accept(&schema, text).unwrap(), r#"{"v":[",]"]}"#);
        assert!(schema.accept(text.into(), false).is_err());
    }
    assert_eq!(accept(&compile(json!({})), " ").unwrap(), "{}");
}

#[test]
fn broken_text_is_never_completed() {
    let schema = compile(json!({}));
    for text in [r#"{"v":"/srv/ol"#, r#"{"v":50"#, "```json\n{\"v\":5"] {
        assert!(refusal(&schema, text).contains("JSON"), "{text}");
    }
    for text in [r#"{"v":tea}"#, r#"{"v":[,]}"#, r#"{"v":[1,,]}"#, "{,}", r#"{"v":1}{"v":2}"#, "[]", "7"] {
        assert!(accept(&schema, text).is_err(), "{text}");
    }
}

#[test]
fn output_is_not_repaired() {
    let schema = compile(json!({"type": "array", "items": {"type": "integer"}}));
    assert_eq!(schema.validate(&json!([1])), Ok(()));
    assert_eq!(schema.validate(&json!(["1"])).unwrap_err(), r#"[0]: expected an integer, got "1""#);
}

#[test]
fn the_order_of_keys_makes_no_difference() {
    let text = r#"{"v":{"b":2,"a":1.0}}"#;
    assert!(accept(&field(json!({"const": {"a": 1, "b": 2}})), text).is_ok());
    assert!(accept(&field(json!({"enum": [0, {"a": 1, "b": 2}]})), text).is_ok());
    assert!(accept(&field(json!({"uniqueItems": true})), r#"{"v":[{"a":1,"b":2},{"b":2,"a":1.0}]}"#).is_err());
}

#[test]
fn a_long_run_of_unicode_letters_is_a_usable_pattern() {
    let schema = field(json!({"pattern": r"^[\p{L}\p{Z}\p{N}_.:/=+\-@]{0,256}$"}));
    assert!(accept(&schema, r#"{"v":"नमन 7"}"#).is_ok() && accept(&schema, r#"{"v":"a!"}"#).is_err());
}

#[test]
fn the_named_draft_applies() {
    let draft4 = json!({"$schema": "http://json-schema.org/draft-04/schema#",
        "properties": {"v": {"type": "integer", "maximum": 5, "exclusiveMaximum": true}}});
    assert_eq!(accept(&compile(draft4.clone()), r#"{"v":4.0}"#).unwrap(), r#"{"v":4}"#);
    assert!(accept(&compile(draft4), r#"{"v":5}"#).is_err());
}
