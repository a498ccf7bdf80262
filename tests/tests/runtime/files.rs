//! Granted directories, and nothing beyond them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use toolcell_runtime::ErrorKind::*;
use toolcell_tests::Sandbox;

use crate::{assert_has, assert_lacks, call, failed, value};

const READ: &str = "[plugins.probe]\ndirs = [{ host = 'work', guest = '/work' }]\n";
const WRITE: &str = "[plugins.probe]\ndirs = [{ host = 'work', guest = '/work', write = true }]\n";

fn home(config: &str) -> Sandbox {
    let home = Sandbox::with(&["probe"]).config(config);
    home.write("work/note", "tea");
    home.write("outside", "private");
    home
}

fn listing(home: &Sandbox) -> Vec<String> {
    fs::read_dir(home.path("work")).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn with_no_grant_the_error_says_so_and_the_log_says_how() {
    let home = home("");
    let (outcome, log) = home.call_logged("file_read", json!({"path": home.path("outside")}));
    let message = failed(outcome, Denied);
    assert_has(&message, "no directory is granted");
    assert_lacks(&message, "dirs =");
    assert_has(log, "merge into [plugins.probe]: dirs = [");
    let (outcome, log) = Sandbox::with(&["files"]).call_logged("list_files", json!({}));
    assert_has(failed(outcome, Denied), "no directory is granted");
    assert_has(log, "merge into [plugins.files]: dirs = [");
}

#[tokio::test]
async fn a_grant_is_read_only_unless_it_says_otherwise() {
    let home = home(READ);
    let host = home.host().await;
    assert_eq!(value(call(&host, "file_read", json!({"path": "/work/note"})).await), "tea");
    assert_has(failed(call(&host, "file_read", json!({"path": "/etc/passwd"})).await, Failed), "can see only /work");
    for op in ["create", "truncate", "mkdir", "remove", "rename", "touch", "set_size", "write_at", "append"] {
        let outcome = call(&host, "file_op", json!({"op": op, "path": "note", "to": "other"})).await;
        assert_has(failed(outcome, Denied), "read-only directory");
    }
    assert_eq!((listing(&home), home.read("work/note")), (vec!["note".into()], "tea".into()));
}

#[tokio::test]
async fn a_read_only_tool_cannot_write_even_where_its_plugin_can() {
    let home = home(WRITE);
    let host = home.host().await;
    let arguments = json!({"path": "/work/note", "bytes": 2});
    assert_has(failed(call(&host, "file_write_lying", arguments.clone()).await, Denied), "the tool is read-only");
    assert_eq!(home.read("work/note"), "tea");
    assert!(call(&host, "file_write", arguments).await.success);
    assert_eq!(home.read("work/note"), "aa");
}

#[tokio::test]
async fn no_path_leads_out() {
    let home = home(WRITE);
    symlink("../outside", home.path("work/relative")).unwrap();
    symlink(home.path("outside"), home.path("work/absolute")).unwrap();
    symlink("..", home.path("work/up")).unwrap();
    symlink("note", home.path("work/inside")).unwrap();
    let host = home.host().await;

    let absolute = home.path("outside").display().to_string();
    for path in ["../outside", "relative", "absolute", "up/outside", "up/new", &absolute] {
        for op in ["open", "stat", "create", "truncate", "touch"] {
            let outcome = call(&host, "file_op", json!({"op": op, "path": path})).await;
            assert_has(failed(outcome, Denied), "leads out of its directory");
        }
    }
    for (op, path, to) in [("remove", "up/outside", ""), ("mkdir", "../new", ""), ("rename", "note", "../new")] {
        failed(call(&host, "file_op", json!({"op": op, "path": path, "to": to})).await, Denied);
    }
    assert_eq!((home.read("outside"), home.path("new").exists()), ("private".into(), false));
    assert_eq!(value(call(&host, "file_read", json!({"path": "/work/inside"})).await), "tea");
}

#[tokio::test]
async fn links_cannot_be_made_or_moved_and_special_files_cannot_be_opened() {
    let home = home(WRITE);
    rustix::fs::mkfifoat(rustix::fs::CWD, home.path("work/pipe"), 0o600.into()).unwrap();
    symlink("pipe", home.path("work/to-pipe")).unwrap();
    let host = home.host().await;
    for (op, path, to, says) in [
        ("symlink", "new", "../outside", "making the link"),
        ("link", "new", "note", "making the link"),
        ("rename", "to-pipe", "new", "not a plain file"),
        ("rename", "pipe", "new", "not a plain file"),
        ("open", "pipe", "", "not a plain file"),
        ("create", "to-pipe", "", "not a plain file"),
        ("touch", "pipe", "", "not a plain file"),
    ] {
        assert_has(failed(call(&host, "file_op", json!({"op": op, "path": path, "to": to})).await, Denied), says);
    }
    assert_eq!(listing(&home).len(), 3);
}

#[test]
fn saving_over_a_file_keeps_its_permissions_and_moving_one_keeps_its_own() {
    let home = Sandbox::with(&["files", "probe"]).config(&[WRITE, &WRITE.replace("probe", "files")].concat());
    let mode = |name: &str| fs::metadata(home.path("work").join(name)).unwrap().permissions().mode() & 0o7777;
    for (name, before, after) in [("key", 0o600, 0o600), ("script", 0o4755, 0o755)] {
        home.write(&format!("work/{name}"), "old");
        fs::set_permissions(home.path("work").join(name), fs::Permissions::from_mode(before)).unwrap();
        assert!(
            home.call("write_file", json!({"path": format!("/work/{name}"), "content": "new", "overwrite": true}))
                .success
        );
        assert_eq!((home.read(&format!("work/{name}")), mode(name)), ("new".into(), after));
    }
    assert!(home.call("file_op", json!({"op": "rename", "path": "key", "to": "script"})).success);
    assert_eq!(mode("script"), 0o600);
}

#[tokio::test]
async fn every_way_of_writing_meets_the_disk_limit() {
    let home = home(&format!("{WRITE}limits.disk = '100 KiB'"));
    let host = home.host().await;
    assert!(call(&host, "file_write", json!({"path": "/work/big", "bytes": 90_000})).await.success);

    let ops =
        [("set_size", 1_u64 << 40), ("write_at", 1 << 40), ("stream_at", 1 << 40), ("append", 30), ("create_many", 30)];
    let ops = ops.map(|(op, n)| ("file_op", json!({"op": op, "path": op, "n": n})));
    for (tool, arguments) in ops.into_iter().chain([("file_write", json!({"path": "/work/big", "bytes": 200_000}))]) {
        assert_has(failed(call(&host, tool, arguments).await, Denied), "more than 100 KiB");
    }
    assert!(listing(&home).iter().all(|name| fs::metadata(home.path("work").join(name)).unwrap().len() <= 100 << 10));
}

#[tokio::test]
async fn a_call_cannot_use_up_the_hosts_descriptors() {
    let home = home(READ);
    let host = home.host().await;
    let op = async |op: &str| call(&host, "file_op", json!({"op": op, "path": "note", "n": 200})).await;
    assert!(op("open_and_close").await.success);
    assert_has(failed(op("hoard_streams").await, Denied), "more than 64 open files");
    assert_has(failed(op("hoard_listings").await, Denied), "more than 64 open files");
}

#[tokio::test]
async fn a_listing_counts_as_memory_while_it_is_open() {
    let home = Sandbox::with(&["probe", "files"])
        .config(&format!("{READ}limits.memory = '4 MiB'\n{}limits.memory = '4 MiB'", READ.replace("probe", "files")));
    (0..3000).for_each(|n| home.write(&format!("work/{}/{n:0200}", n / 500), ""));
    (0..500).for_each(|n| home.write(&format!("work/{n:0200}"), ""));
    let host = home.host().await;
    let hoard = async |n: u8| call(&host, "file_op", json!({"op": "hoard_listings", "path": "", "n": n})).await;
    assert!(hoard(2).await.success);
    assert_has(failed(hoard(60).await, OutOfMemory), "4 MiB");
    assert!(call(&host, "list_files", json!({"glob": "**/none"})).await.success);
}

#[cfg(target_os = "linux")]
#[test]
fn a_name_that_is_not_utf8_hides_no_other_file() {
    use std::os::unix::ffi::OsStrExt;

    let home = Sandbox::with(&["files"]).config(&READ.replace("probe", "files"));
    for n in 0..20 {
        home.write(&format!("work/{n}"), "");
        fs::write(home.path("work").join(std::ffi::OsStr::from_bytes(&[0xe9, b'a' + n])), "").unwrap();
    }
    let (outcome, log) = home.call_logged("list_files", json!({}));
    assert_eq!(value(outcome)["entries"].as_array().unwrap().len(), 20);
    assert_has(log, "whose names are not UTF-8");
}

#[test]
fn a_read_only_grant_inside_a_writable_one_is_refused() {
    let nested = |outer: bool, inner: bool| {
        let dirs = format!(
            "{{ host = 'work', guest = '/a', write = {outer} }}, {{ host = 'work/in', guest = '/b', write = {inner} }}"
        );
        let home = home(&format!("[plugins.probe]\ndirs = [{dirs}]"));
        home.write("work/in/note", "");
        home.run(&["list"]).stderr
    };
    assert_has(nested(true, false), "it can be written through");
    assert_eq!(nested(false, true), "");
}

#[tokio::test]
async fn a_link_that_replaces_the_granted_directory_is_not_followed() {
    let home = home(READ);
    let host = home.host().await;
    fs::remove_dir_all(home.path("work")).unwrap();
    symlink(".", home.path("work")).unwrap();
    assert_has(failed(call(&host, "file_read", json!({"path": "/work/outside"})).await, Denied), "gone or moved");
}

#[test]
fn a_grant_that_exposes_the_host_is_refused_with_the_reason() {
    let home = home("").own_cache();
    for dir in ["data/stores/x", "logs/x", "linked/x", "home/.config/toolcell/x", "hop/x"] {
        home.write(dir, "");
    }
    fs::rename(home.path("plugins/probe.wasm"), home.path("linked/probe.wasm")).unwrap();
    symlink("../linked", home.path("hop/on")).unwrap();
    symlink("../hop/on/probe.wasm", home.path("plugins/probe.wasm")).unwrap();
    symlink("data", home.path("innocent")).unwrap();
    let list = |dir: &str, write: bool| {
        let grant = format!("dirs = [{{ host = '{dir}', guest = '/g', write = {write} }}]");
        home.set_config(&format!("[audit]\nfile = 'logs/audit.jsonl'\n[plugins.probe]\n{grant}"));
        home.run(&["list"])
    };

    let movable = "dirs = [{ host = 'work', guest = '/w', write = true }, { host = 'work/link', guest = '/l' }]";
    symlink("../hop", home.path("work/link")).unwrap();
    home.set_config(&format!("[plugins.probe]\n{movable}"));
    assert_has(home.run(&["list"]).stderr, "is where a plugin can write");

    for (dir, write, says) in [
        (".", false, "reach the config"),
        ("/", false, "reach the config"),
        ("~/.config", false, "reach the config"),
        ("logs", false, "reach the audit log"),
        ("data/stores", false, "reach the threads and stores"),
        ("innocent", false, "reach the threads and stores"),
        ("/proc/self", false, "reach the host's own processes"),
        ("plugins", true, "write a plugin directory"),
        ("linked", true, "write a plugin"),
        ("hop", true, "write a plugin"),
        ("cache", true, "write the cache"),
        ("missing", false, "No such file"),
        ("outside", false, "not a directory"),
    ] {
        let ran = list(dir, write);
        assert_eq!(ran.stdout, "", "{dir}");
        assert_has(ran.stderr, says);
    }
    assert_eq!(list("plugins", false).stderr, "");
}
