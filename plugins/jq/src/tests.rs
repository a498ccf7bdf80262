use toolcell_sdk::{ErrorKind, Result};

fn jq(filter: &str, input: &str) -> Result<String> {
    super::jq(filter, serde_json::from_str(input).unwrap(), false)
}

#[test]
fn gives_what_jq_gives() {
    for (filter, input, expected) in [
        (".items | map(.price) | add", r#"{"items": [{"price": 2}, {"price": 3.5}]}"#, "5.5"),
        (".[]", r#"[1, "a", null]"#, "1\n\"a\"\nnull"),
        (".", r#"{"b": 1, "a": 2}"#, r#"{"b":1,"a":2}"#),
        ("empty", "1", ""),
        ("1, halt, 2", "1", "1"),
        ("group_by(.k) | map(length)", r#"[{"k": 1}, {"k": 2}, {"k": 1}]"#, "[2,1]"),
        ("del(.[0], .[2])", "[0, 1, 2, 3]", "[1,3]"),
        ("del(.[-1], .[0], .[9])", "[0, 1, 2, 3]", "[1,2]"),
        ("del(.[] | select(. > 1))", "[2, 1, 3, 0]", "[1,0]"),
        ("del(.[-5], .[0:1], .[2])", "[0, 1, 2, 3]", "[1,3]"),
        (r#"setpath(["a", 1]; 5)"#, "null", r#"{"a":[null,5]}"#),
        ("del(.[1:3][0], .[0].a)", r#"[{"a": 1}, 1, 2, 3]"#, "[{},2,3]"),
        ("del(.)", "[1]", "null"),
        ("del(.[1:3])", "[0, 1, 2, 3]", "[0,3]"),
        ("del(.a, .x.y)", r#"{"a": 1, "b": 2, "c": 3}"#, r#"{"b":2,"c":3}"#),
        (r#"join("-")"#, r#"["a", null, 1]"#, r#""a--1""#),
        ("from_entries", r#"[{"name": "a", "value": false}, {"key": 1}]"#, r#"{"a":false,"1":null}"#),
        (
            r#".s | [scan("\\d+")], [scan("(.)(\\d)")]"#,
            r#"{"s": "a1 b22"}"#,
            "[\"1\",\"22\"]\n[[\"a\",\"1\"],[\"b\",\"2\"]]",
        ),
        (r#".s | [scan("(a)?(b)")]"#, r#"{"s": "b ab"}"#, r#"[[null,"b"],["a","b"]]"#),
        (r#".s | capture("(?<x>a)?(?<y>b)")"#, r#"{"s": "b"}"#, r#"{"x":null,"y":"b"}"#),
        (r#".s | [match("(x)?(b)"; "g").captures[].offset]"#, r#"{"s": "éb éxb"}"#, "[-1,1,4,5]"),
        (r#".s | test("^((\\d)|([a-z]))+$"), test("A"; null), test("A"; "i")"#, r#"{"s": "a1"}"#, "true\nfalse\ntrue"),
        (r#".s | gsub("(?<d>\\d)"; "<\(.d)>"), sub("\\d"; "")"#, r#"{"s": "é1b2"}"#, "\"é<1>b<2>\"\n\"éb2\""),
        ("pick(.a[].id)", r#"{"a": [{"id": 1, "x": 0}, {"id": 2}], "b": 3}"#, r#"{"a":[{"id":1},{"id":2}]}"#),
        (r#".s | test("a.b"; "m"), test("a.b"; "s"), test("^b"; "p")"#, r#"{"s": "a\nb"}"#, "true\nfalse\nfalse"),
        (
            r#".s | [gsub("b"; "x", "y"), sub("b"; empty), splits("b")]"#,
            r#"{"s": "abcb"}"#,
            r#"["axcx","aycy","abcb","a","c",""]"#,
        ),
        ("map(tonumber)", r#"["09.99", "+1.5"]"#, "[9.99,1.5]"),
        ("map(tonumber?)", r#"["1,000", "1 2", "", "3"]"#, "[3]"),
        ("map(IN(1, 2))", "[1, 3]", "[true,false]"),
        ("INDEX(.id)", r#"[{"id": 7}]"#, r#"{"7":{"id":7}}"#),
        ("@csv, @tsv", r#"[1, "a\"\tb", null]"#, "\"1,\\\"a\\\"\\\"\\tb\\\",\"\n\"1\\ta\\\"\\\\tb\\t\""),
        ("todate", "4102444800", r#""2100-01-01T00:00:00Z""#),
    ] {
        assert_eq!(jq(filter, input).as_deref(), Ok(expected), "{filter}");
    }
}

#[test]
fn big_integers_stay_exact() {
    assert_eq!(jq(". + 1", "9007199254740992").unwrap(), "9007199254740993");
    assert_eq!(jq(". * 10", r#""123456789012345678901234567890""#).unwrap(), "1234567890123456789012345678900");
}

#[test]
fn a_string_is_json_text_unless_it_is_raw() {
    assert_eq!(jq(".a", r#""\ufeff{\"a\": 1}\r\n\r\n{\"a\": 2}\r\n""#).unwrap(), "1\n2");
    assert_eq!(super::jq("length", serde_json::from_str(r#""[1]""#).unwrap(), true).unwrap(), "3");
}

#[test]
fn mistakes_are_named() {
    for (filter, input, expected) in [
        (".[", "1", "expected closing bracket at the end"),
        (". | | .", "1", "expected term at `|`"),
        ("lenght", "1", "`lenght/0` is not defined"),
        ("$x", "1", "variable `$x`"),
        (r#"import "a" as a; ."#, "1", "modules"),
        (".a", "[1]", "cannot index"),
        ("[range(9999)] | .a", "1", r#"with "a""#),
        (".", r#""hello""#, "raw_input"),
        ("1 + 1", r#""""#, "send null"),
        ("range(1e9)", "1", "1 MiB"),
        ("{(.): 1}", "2026", "not JSON at `2026:1}`"),
        ("[1, . / 0]", "1", "not JSON at `Infinity]`"),
        (r#"test("a")"#, "1", "cannot use 1 as string"),
        (r#""a" | test("a"; "q")"#, "1", "flag `q`"),
        ("halt_error", "1", "halted"),
    ] {
        let error = jq(filter, input).unwrap_err();
        assert_eq!(error.kind, ErrorKind::InvalidArguments);
        assert!(error.message.contains(expected) && error.message.len() < 600, "{filter}: {error}");
    }
}
