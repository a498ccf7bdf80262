//! These run no Cargo: a script stands in for it, whose "compiling" makes `source.txt` the component.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::{Child, Stdio};

use toolcell_runtime::Call;
use toolcell_tests::{Sandbox, built, eventually};

use crate::assert_ends;

const CARGO: &str = r#"#!/bin/sh
[ "$1" = build ] || { echo /; exit; }
/bin/cp source.txt out.wasm || exit 101
echo "{\"manifest_path\": \"$PWD/Cargo.toml\", \"filenames\": [\"$PWD/out.wasm\"]}"
"#;

fn project(guest: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    for program in ["bin/cargo", "bin/rustc"] {
        sandbox.write(program, CARGO);
        fs::set_permissions(sandbox.path(program), fs::Permissions::from_mode(0o755)).unwrap();
    }
    sandbox.write("hello/Cargo.toml", "");
    save(&sandbox, guest);
    let programs = sandbox.path("bin");
    sandbox.env("PATH", programs.to_str().unwrap())
}

fn save(sandbox: &Sandbox, guest: &str) {
    sandbox.write("hello/source.txt", fs::read(built(guest)).unwrap());
}

#[test]
fn a_build_shows_its_steps_and_warnings_and_prints_the_file() {
    let sandbox = project("guide");
    let ran = sandbox.run(&["build", "hello"]);
    assert_ends(&ran, 0, &["Compiling with cargo\n", "warning: `give_up`: the field `why` has no description"]);
    assert_eq!(ran.stdout, "hello/dist/hello.wasm\n");

    let file = || sandbox.path("hello/dist/hello.wasm").metadata().unwrap();
    assert_eq!(file().mode(), sandbox.path("hello/Cargo.toml").metadata().unwrap().mode());
    let first = file().ino();
    assert_ends(&sandbox.run(&["build", "hello"]), 0, &[]);
    assert_eq!(file().ino(), first, "a server would reload a plugin that has not changed");
    save(&sandbox, "words");
    assert_ends(&sandbox.run(&["build", "hello"]), 0, &[]);
    assert_ne!(file().ino(), first, "a server could have read half a file");
}

#[test]
fn what_does_not_compile_or_load_leaves_the_last_good_plugin() {
    let sandbox = project("words");
    let build = || sandbox.run(&["build", "hello", "--out", "plugins"]);
    assert_ends(&build(), 0, &[]);
    sandbox.write("hello/source.txt", "no component");
    assert_ends(&build(), 1, &["does not load"]);
    fs::remove_file(sandbox.path("hello/source.txt")).unwrap();
    assert_ends(&build(), 1, &["source.txt", "cargo failed"]);
    assert_eq!(fs::read(sandbox.path("plugins/hello.wasm")).unwrap(), fs::read(built("words")).unwrap());
    assert_eq!(fs::read_dir(sandbox.path("plugins")).unwrap().count(), 1);
}

#[test]
fn a_missing_toolchain_gets_the_command_that_installs_it() {
    let sandbox = project("words");
    for (language, what) in [("python", "Python 3.11"), ("js", "Node.js 26"), ("go", "Go 1.24"), ("c", "Zig")] {
        assert_ends(&sandbox.run(&["new", language, "--lang", language]), 0, &[]);
        assert_ends(&sandbox.run(&["build", language]), 2, &[what, "Install it with:\n", " install "]);
    }
    fs::remove_file(sandbox.path("bin/rustc")).unwrap();
    assert_ends(&sandbox.run(&["build", "hello"]), 2, &["rustup target add wasm32-wasip2"]);
    assert_ends(&sandbox.run(&["build", "plugins"]), 2, &["no project", "go.mod", "toolcell new"]);
}

#[test]
fn a_build_brings_the_sdk_up_to_date() {
    let sandbox = project("words");
    sandbox.write("hello/.toolcell/sdk/rust/src/lib.rs", "older");
    sandbox.write("hello/.toolcell/sdk/rust/build.rs", "since removed");
    assert_ends(&sandbox.run(&["build", "hello"]), 0, &[]);
    assert!(sandbox.read("hello/.toolcell/sdk/rust/src/lib.rs").contains("pub mod store"));
    assert!(!sandbox.path("hello/.toolcell/sdk/rust/build.rs").exists());
}

#[test]
fn a_link_does_not_lead_a_build_to_delete_other_files() {
    let sandbox = project("words");
    sandbox.write("mine/sdk/notes.txt", "kept");
    std::os::unix::fs::symlink("../mine", sandbox.path("hello/.toolcell")).unwrap();
    assert_ends(&sandbox.run(&["build", "hello"]), 2, &["it is a link"]);
    assert_eq!(sandbox.read("mine/sdk/notes.txt"), "kept");
}

#[test]
fn test_builds_first_and_installs_nothing() {
    let sandbox = project("words");
    sandbox.write("hello/cases.toml", "[[case]]\ntool = 'word_count'\narguments.text = 'a b'\nexpect.json.words = 2");
    assert_ends(&sandbox.run(&["test", "hello"]), 0, &["1 passed"]);
    assert!(!sandbox.path("hello/dist").exists());
    fs::remove_file(sandbox.path("hello/source.txt")).unwrap();
    assert_ends(&sandbox.run(&["test", "hello"]), 1, &["cargo failed"]);
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[tokio::test]
async fn a_saved_file_reaches_a_running_host_even_after_a_broken_one() {
    let sandbox = project("words");
    let host = sandbox.builder().watch(true).load().await.unwrap();
    let mut command = sandbox.command();
    command.args(["build", "hello", "--out", "plugins", "--watch"]).stdout(Stdio::null()).stderr(Stdio::null());
    let _watching = Running(command.spawn().unwrap());

    let works = async |tool, arguments| host.call(Call::new(tool, arguments)).await.success;
    eventually("the first build is served", async || works("word_count", r#"{"text": ""}"#).await).await;
    sandbox.write("hello/source.txt", "broken");
    let is_built = || fs::read(sandbox.path("hello/.toolcell/built/hello.wasm")).unwrap() == b"broken";
    eventually("the broken one is built", async || is_built()).await;
    assert!(works("word_count", r#"{"text": ""}"#).await);
    save(&sandbox, "guide");
    eventually("the mended one is served", async || works("mixed", "{}").await).await;
}
