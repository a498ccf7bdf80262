use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use toolcell_runtime::ErrorKind::{Denied, InvalidArguments};
use toolcell_tests::Sandbox;

use crate::{assert_fails, value};

fn notes(settings: &str) -> Sandbox {
    let sandbox = Sandbox::with(&["files"]);
    sandbox.write("notes/todo.md", "\u{feff}Buy tea\r\nCall home\r\n");
    sandbox.write("notes/old/tea.txt", "Green TEA");
    sandbox.config(&format!("[plugins.files]\n{settings}"))
}

const WRITABLE: &str = "dirs = [{ host = 'notes', guest = '/my/notes', write = true }]";

#[test]
fn a_model_finds_its_way_without_knowing_the_grant() {
    let sandbox = notes(WRITABLE);
    let entries = json!([{"path": "/my/notes/old", "kind": "directory"}, {"path": "/my/notes/todo.md", "kind": "file", "bytes": 23}]);
    assert_eq!(value(sandbox.call("list_files", json!({}))), json!({"directories": ["/my/notes"], "entries": entries}));
    assert_eq!(
        value(sandbox.call("read_file", json!({"path": "todo.md", "max_lines": 1}))),
        json!({"text": "Buy tea\n", "next": {"line": 2, "skip": 0}})
    );
    assert_eq!(
        value(sandbox.call("search_files", json!({"query": "tea"})))["matches"],
        json!([{"path": "/my/notes/old/tea.txt", "line": 1, "text": "Green TEA"}, {"path": "/my/notes/todo.md", "line": 1, "text": "Buy tea"}])
    );
    assert_fails(sandbox.call("read_file", json!({"path": "../x"})), InvalidArguments, "directories: /my/notes");
    assert_fails(sandbox.call("read_file", json!({"path": "x"})), InvalidArguments, "does not exist");
}

#[test]
fn several_grants_are_all_listed() {
    let sandbox = notes(WRITABLE);
    sandbox.write("inbox/new.txt", "");
    sandbox.set_config(
        "[plugins.files]\ndirs = [{ host = 'notes', guest = '/notes' }, { host = 'inbox', guest = '/in' }]",
    );
    assert_eq!(value(sandbox.call("list_files", json!({})))["directories"], json!(["/in", "/notes"]));
    assert_fails(sandbox.call("read_file", json!({"path": "new.txt"})), InvalidArguments, "/in, /notes");
    assert_fails(notes("").call("list_files", json!({})), Denied, "no directory is granted");
}

#[test]
fn a_failed_write_changes_nothing() {
    let over_quota = format!("{WRITABLE}\nlimits = {{ disk = '64 KiB' }}");
    for settings in ["dirs = [{ host = 'notes', guest = '/data' }]", &over_quota] {
        let sandbox = notes(settings);
        for path in ["old/tea.txt", "old/new.txt"] {
            let outcome =
                sandbox.call("write_file", json!({"path": path, "content": "x".repeat(100_000), "overwrite": true}));
            assert!(!outcome.success, "{outcome:#?}");
        }
        assert_eq!(sandbox.read("notes/old/tea.txt"), "Green TEA");
        assert_eq!(fs::read_dir(sandbox.path("notes/old")).unwrap().count(), 1);
    }
}

#[test]
fn a_link_out_of_the_grant_is_shown_and_not_read() {
    let sandbox = notes(WRITABLE);
    sandbox.write("private.txt", "tea");
    symlink("../private.txt", sandbox.path("notes/link")).unwrap();
    assert_eq!(value(sandbox.call("list_files", json!({"glob": "l*"})))["entries"][0]["kind"], "link");
    assert!(!sandbox.call("read_file", json!({"path": "link"})).success);
    let found = value(sandbox.call("search_files", json!({"query": "tea"})));
    assert_eq!((found["matches"].as_array().unwrap().len(), &found["skipped"]), (2, &json!(["/my/notes/link"])));
}

#[test]
fn a_page_of_a_costly_search_fits_the_default_limits() {
    let sandbox = notes(WRITABLE);
    sandbox.write("notes/large.log", "2027-01-02 an ordinary line of an ordinary log file\n".repeat(400_000));
    for regex in [false, true] {
        let found = value(sandbox.call("search_files", json!({"query": r"(\w+ )+(warning|error)", "regex": regex})));
        assert!(found["next"].as_str().unwrap().starts_with("/my/notes/large.log:"), "{found}");
    }
    assert_eq!(value(sandbox.call("read_file", json!({"path": "large.log", "line": 400_000}))).get("next"), None);
}
