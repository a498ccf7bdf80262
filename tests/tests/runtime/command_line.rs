//! `list`, `call` and `inspect`.

use serde_json::{Value, json};
use toolcell_tests::{Handmade, Ran, Sandbox, built};

use crate::{assert_has, assert_lacks};

#[test]
fn list_prints_a_table_or_each_apis_form() {
    let home = Sandbox::with(&["words"]);
    assert_eq!(home.run(&["list"]).stdout, "word_count  words  read-only   Counts the words in a text.\n");
    let listed = home.run(&["list", "--json"]).json::<Value>()[0].clone();
    assert_eq!((&listed["plugin"]["name"], &listed["effect"]), (&json!("words"), &json!("read-only")));
    for (format, place) in
        [("mcp", "/0/inputSchema"), ("openai", "/0/function/parameters"), ("anthropic", "/0/input_schema")]
    {
        assert_eq!(
            home.run(&["list", "--format", format]).json::<Value>().pointer(place),
            Some(&listed["input_schema"])
        );
    }
}

#[test]
fn call_prints_the_result_alone_and_exits_by_how_it_went() {
    let home = Sandbox::with(&["words"]);
    let ran = home.run(&["call", "word_count", r#"{"text": "a b"}"#]);
    assert_eq!((ran.status, &*ran.stdout, &*ran.stderr), (0, "{\"words\":2}\n", ""));
    let piped = Ran::of(home.command().args(["call", "word_count", "-"]), "\u{feff}{\"text\": \"a b\"}\r\n".as_bytes());
    assert_eq!(piped.stdout, ran.stdout);

    let ran = home.run(&["call", "word_cuont"]);
    assert_eq!((ran.status, &*ran.stdout), (1, ""));
    assert_eq!(ran.stderr, "error: unknown_tool: There is no tool `word_cuont`. Did you mean `word_count`?\n");
}

#[test]
fn wrong_usage_says_what_to_do() {
    let home = Sandbox::with(&[]);
    assert_has(home.run(&["list"]).stderr, "Copy a plugin's .wasm file into");
    for (args, says) in [
        (["--plugins", "nowhere"], "not a directory"),
        (["--config", "nowhere"], "cannot read the config"),
        (["--toolset", "nowhere"], "no toolset `nowhere`"),
        (["--context", "nowhere"], "KEY=VALUE"),
    ] {
        let ran = home.run(&[args[0], args[1], "list"]);
        assert_eq!(ran.status, 2);
        assert_has(ran.stderr, says);
    }
}

#[test]
fn inspect_shows_imports_and_needs_as_a_config_that_works() {
    let home = Sandbox::with(&[]);
    let file = built("probe").display().to_string();
    let report = home.run(&["inspect", &file]).stdout;
    ["file_read (read-only)", "wasi:http/outgoing-handler", "toolcell:plugin/store", r#"for "EXAMPLE_KEY""#]
        .into_iter()
        .for_each(|part| assert_has(&report, part));

    let table = home.run(&["inspect", &file, "--json"]).json::<Value>()["config"].as_str().unwrap().to_owned();
    home.install("probe", std::fs::read(&file).unwrap());
    home.write("DIRECTORY/note", "tea");
    let home = home.config(&table).env("VARIABLE", "hush");
    assert_eq!(home.call("file_read", json!({"path": "/data/note"})).text(), "tea");

    assert_eq!(home.run(&["inspect", "probe"]).stdout, report);
    assert_has(&home.run(&["inspect", "."]).stderr, ". is a directory");
    let broken = home.run(&["inspect", "toolcell.toml"]);
    assert_eq!((broken.status, &*broken.stderr), (1, "error: toolcell.toml: it is not WebAssembly\n"));
}

#[test]
fn a_plugins_own_words_cannot_act_on_the_terminal_or_forge_the_report() {
    let home = Sandbox::with(&[]);
    home.install(
        "sly",
        Handmade { description: "\x1b[2J\rhi\n\nNeeds\n  nothing".into(), ..Handmade::echo("sly") }.wasm(),
    );
    for args in [&["list"][..], &["inspect", "plugins/sly.wasm"]] {
        let shown = home.run(args).stdout;
        ["\x1b", "\r"].into_iter().for_each(|control| assert_lacks(&shown, control));
        assert!(shown.matches("\nNeeds").count() <= 1);
    }
}
