//! Loading directories: broken plugins, names, and the cache of compiled code.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use toolcell_runtime::ErrorKind::*;
use toolcell_runtime::{Compiler, Config, Host};
use toolcell_tests::{Handmade, Sandbox, built};

use crate::{assert_has, assert_lacks, call, failed, names, value};

fn with_compiler(home: &Sandbox, script: &str) -> toolcell_runtime::HostBuilder {
    let compiler = Compiler::Command { program: "sh".into(), args: vec!["-c".into(), script.into()] };
    Host::builder(Config::load(home.path("toolcell.toml")).unwrap(), compiler)
}

#[test]
fn each_broken_plugin_is_reported_with_its_file_and_cause_and_the_others_load() {
    let echo = || Handmade::echo("echo");
    let schema = |text: &str| Handmade { tools: vec![("t".into(), text.into(), None)], ..echo() }.wasm();
    let forever = "(loop (br 0))";
    let broken = [
        ("empty", vec![], "it is empty"),
        ("junk", b"<html>404</html>".to_vec(), "not WebAssembly"),
        ("core", wat::parse_str("(module)").unwrap(), "core WebAssembly module"),
        ("cut", fs::read(built("words")).unwrap()[..5000].to_vec(), "not a component that can run"),
        ("hollow", wat::parse_str("(component)").unwrap(), "tools"),
        ("huge", vec![0; 2 << 20], "larger than the 1 MiB"),
        ("import", Handmade { component: r#"(import "acme:x/y" (func))"#.into(), ..echo() }.wasm(), "acme:x/y"),
        ("name", Handmade::echo("a b").wasm(), r#""a b" must match"#),
        ("dunder", Handmade::echo("a__b").wasm(), "hold no `__`"),
        ("twice", Handmade { tools: vec![echo().tools[0].clone(); 2], ..echo() }.wasm(), "declares `echo` twice"),
        ("unparsed", schema("{"), "input schema of `t`"),
        ("root", schema(r#"{"type": "array"}"#), "at its root"),
        ("invalid", schema(r#"{"type": "object", "required": 3}"#), "input schema of `t`"),
        ("remote", schema(r#"{"type": "object", "$ref": "file:///etc/hostname"}"#), "input schema of `t`"),
        ("needs", Handmade { needs: r#"{"http": 1}"#.into(), ..echo() }.wasm(), "`needs`"),
        ("hangs", Handmade { in_describe: forever.into(), ..echo() }.wasm(), "failed to describe itself"),
        (
            "starts",
            Handmade { module: format!("(func $s {forever}) (start $s)"), ..echo() }.wasm(),
            "failed to describe",
        ),
        ("traps", Handmade { in_describe: "unreachable".into(), ..echo() }.wasm(), "crashed"),
        ("memories", Handmade { module: "(memory 0)".repeat(20), ..echo() }.wasm(), "memories"),
        ("native", echo().wasm(), "embedder's own"),
    ];
    let home = Sandbox::with(&["words"]).config("[host]\nplugin_size = '1 MiB'");
    broken.iter().for_each(|(name, wasm, _)| home.install(name, wasm));
    rustix::fs::mkfifoat(rustix::fs::CWD, home.path("plugins/pipe.wasm"), 0o600.into()).unwrap();
    home.write("plugins/README.md", "not a plugin");
    home.write("plugins/.words.wasm", "an editor's temporary");

    let ran = home.run(&["list"]);
    assert_eq!((ran.status, ran.stdout.lines().count()), (0, 1), "{ran:#?}");
    let errors: Vec<&str> = ran.stderr.lines().filter(|line| line.starts_with("error:")).collect();
    let causes = broken.iter().map(|(name, _, cause)| (*name, *cause)).chain([("pipe", "not a plain file")]);
    for (name, cause) in causes {
        let file = format!("/plugins/{name}.wasm: ");
        assert_has(
            errors.iter().find(|line| line.contains(&file)).unwrap_or_else(|| panic!("{name}: {errors:#?}")),
            cause,
        );
    }
    assert_eq!(errors.len(), broken.len() + 1, "{errors:#?}");
}

#[tokio::test]
async fn schemas_that_are_small_but_compile_to_gigabytes_are_refused_outside_the_host() {
    let pattern = |n: u32| (format!("p{n}"), json!({"pattern": format!(r"\p{{L}}{{150}}{n}")}));
    let schema = json!({"type": "object", "properties": serde_json::Map::from_iter((0..2).map(pattern))});
    let tools = (0..2000).map(|n| (format!("t{n}"), schema.to_string(), None)).collect();
    let home = Sandbox::with(&["words"]);
    home.install("heavy", Handmade { tools, ..Handmade::echo("echo") }.wasm());

    let host = home.builder().load().await.unwrap();
    assert_eq!(names(&host), ["word_count"]);
    assert_has(&host.catalog().problems()[0].reason, "its schemas take more than 512 MiB of memory");
}

#[tokio::test]
async fn a_warm_start_runs_no_compiler_and_no_guest() {
    let home = Sandbox::with(&["words"]).own_cache();
    let slow = "(local $n i32) (loop (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 50000000))))";
    home.install("slow", Handmade { in_describe: slow.into(), ..Handmade::echo("echo") }.wasm());
    home.host().await;

    home.set_config("[host]\ndescribe_timeout = '1ns'");
    let host = with_compiler(&home, "exit 1").load().await.unwrap();
    assert_eq!(names(&host), ["echo", "word_count"]);
    assert_eq!(value(call(&host, "word_count", json!({"text": "a b c"})).await), json!({"words": 3}));
}

#[test]
fn a_file_that_a_start_did_not_read_is_read_again_once_it_changes() {
    let home = Sandbox::with(&[]).own_cache();
    home.install("echo", Handmade::saying("hello", "one").wasm());
    let stamps = || {
        fs::read_dir(home.path("cache/compiled")).unwrap().flatten().any(|it| it.path().extension().unwrap() == "stamp")
    };
    while value(home.call("hello", json!({}))) == "one" && !stamps() {
        std::thread::sleep(std::time::Duration::from_millis(300));
    }
    assert_eq!(value(home.call("hello", json!({}))), "one");

    // The same file, size and time of modification.
    let modified = home.path("plugins/echo.wasm").metadata().unwrap().modified().unwrap();
    home.install("echo", Handmade::saying("hello", "two").wasm());
    fs::File::open(home.path("plugins/echo.wasm")).unwrap().set_modified(modified).unwrap();
    assert_eq!(value(home.call("hello", json!({}))), "two");
}

#[tokio::test]
async fn a_refusal_is_remembered_until_the_file_or_the_limits_change() {
    let home = Sandbox::with(&[]).own_cache().config("[host]\ncompile_timeout = '1s'");
    home.install("echo", Handmade::echo("echo").wasm());
    let reason = |host: Host| host.catalog().problems()[0].reason.clone();
    let stalled = with_compiler(&home, "exec sleep 600").load().await.unwrap();
    assert_has(reason(stalled), "took longer than the 1s of `compile_timeout`");

    let attempt = async || reason(with_compiler(&home, "exit 1").load().await.unwrap());
    assert_has(attempt().await, "took longer");
    home.set_config("");
    assert_has(attempt().await, "the compiler sh failed");
    home.set_config("[host]\ncompile_timeout = '1s'");
    assert_has(attempt().await, "took longer");
    home.install("echo", Handmade::echo("echo").wasm());
    assert_has(reason(with_compiler(&home, "kill -SEGV $$").load().await.unwrap()), "crashed the compiler");
}

#[tokio::test]
async fn a_compiler_that_crashes_or_is_missing_costs_only_that_plugin() {
    for (script, says, remembered) in
        [("kill -SEGV $$", "crashed the compiler", true), ("exit 127", "the compiler sh failed", false)]
    {
        let home = Sandbox::with(&["words"]).own_cache();
        assert_has(&with_compiler(&home, script).load().await.unwrap().catalog().problems()[0].reason, says);
        assert_eq!(names(&home.builder().load().await.unwrap()).is_empty(), remembered);
    }
}

#[test]
fn the_compiler_has_a_memory_limit() {
    let home = Sandbox::with(&["words"]).own_cache().config("[host]\ncompile_memory = '1 MiB'");
    let ran = home.run(&["list"]);
    assert_eq!(ran.status, 0);
    assert_has(ran.stderr, "words.wasm: ");
    assert_eq!(ran.stdout, "");
}

#[tokio::test]
async fn an_embedder_can_compile_in_its_own_process() {
    let home = Sandbox::with(&[]).own_cache();
    home.install("echo", Handmade::saying("hello", "hi").wasm());
    let host =
        Host::builder(Config::load(home.path("toolcell.toml")).unwrap(), Compiler::InProcess).load().await.unwrap();
    assert_eq!(value(call(&host, "hello", json!({})).await), "hi");
}

#[test]
fn plugins_that_share_much_code_share_its_compiled_functions_and_nothing_else() {
    let home = Sandbox::with(&[]).own_cache();
    let interpreter = format!("(core module (func {}))", "f64.const 0 drop ".repeat(220_000));
    let functions = || {
        let files = fs::read_dir(home.path("cache/compiled")).unwrap().flatten().map(|entry| entry.path());
        Vec::from_iter(files.filter(|path| path.extension().unwrap() == "functions"))
    };
    for (text, is_damaged) in [("one", false), ("the second", true), ("and a third", false)] {
        home.install("it", Handmade { component: interpreter.clone(), ..Handmade::saying("hello", text) }.wasm());
        assert_eq!(value(home.call("hello", json!({}))), text);
        let [file] = &functions()[..] else { panic!("{:?}", functions()) };
        assert!(file.metadata().unwrap().len() > 100);
        if is_damaged {
            fs::write(file, [7; 100]).unwrap();
        }
    }
}

#[test]
fn a_damaged_cache_entry_is_rebuilt() {
    let home = Sandbox::with(&[]).own_cache();
    home.install("echo", Handmade::saying("hello", "the right answer").wasm());
    assert_eq!(value(home.call("hello", json!({}))), "the right answer");

    let damages: [fn(&mut Vec<u8>); 3] = [
        Vec::clear,
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| {
            // Still a valid file, with another meaning.
            let at = bytes.windows(5).position(|text| text == b"right" || text == b"hello").unwrap();
            bytes
                .iter_mut()
                .skip(at)
                .take(200)
                .filter(|byte| matches!(byte, b'r' | b'h'))
                .for_each(|byte| *byte = b'x');
        },
    ];
    for damage in damages {
        for entry in fs::read_dir(home.path("cache/compiled")).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().unwrap() == "stamp" {
                continue;
            }
            let mut bytes = fs::read(&path).unwrap();
            damage(&mut bytes);
            fs::write(&path, &bytes).unwrap();

            let (outcome, log) = home.call_logged("hello", json!({}));
            assert_eq!((value(outcome), log), ("the right answer".into(), String::new()));
            assert_ne!(fs::read(&path).unwrap(), bytes);
        }
    }
}

#[test]
fn a_cache_that_others_can_write_is_not_trusted() {
    let home = Sandbox::with(&[]).own_cache();
    home.install("echo", Handmade::saying("hello", "hi").wasm());
    home.call("hello", json!({}));
    assert_eq!(fs::metadata(home.path("cache/compiled")).unwrap().permissions().mode() & 0o777, 0o700);

    fs::set_permissions(home.path("cache/compiled"), fs::Permissions::from_mode(0o777)).unwrap();
    let (outcome, log) = home.call_logged("hello", json!({}));
    assert_eq!(value(outcome), "hi");
    assert_has(log, "another user can write to it");
}

#[tokio::test]
async fn two_plugins_that_declare_one_name_both_lose_it() {
    let home = Sandbox::with(&[]);
    home.install("shop", Handmade::saying("pay", "shop").wasm());
    home.install("my.bank", Handmade::saying("pay", "bank").wasm());
    let host = home.host().await;

    let [bank, shop] = &names(&host)[..] else { panic!() };
    assert!(bank.starts_with("my-bank-") && bank.ends_with("__pay") && shop == "shop__pay", "{bank} {shop}");
    assert_eq!(value(call(&host, bank, json!({})).await), "bank");
    assert_has(failed(call(&host, "pay", json!({})).await, UnknownTool), "`shop__pay`");
}

#[test]
fn one_stem_in_two_directories_is_an_error() {
    let home = Sandbox::with(&["words"]);
    home.write("more/words.wasm", Handmade::echo("other").wasm());
    let ran = home.run(&["--plugins", "more", "list"]);
    assert_eq!(ran.stdout, "");
    ["error: ", "plugins/words.wasm", "more/words.wasm"].into_iter().for_each(|part| assert_has(&ran.stderr, part));

    assert_eq!(home.run(&["--plugins", "plugins/.", "list"]).stderr, "");
}

#[test]
fn a_toolset_binds_at_look_up_and_names_the_plugin() {
    let home = Sandbox::with(&[]).config("[toolsets]\nsupport = ['shop/*', 'weather/forecast']");
    for (plugin, tool) in [("shop", "pay"), ("stranger", "forecast"), ("admin", "pay_all")] {
        home.install(plugin, Handmade::echo(tool).wasm());
    }
    assert_eq!(home.run(&["--toolset", "support", "list"]).stdout.lines().count(), 1);
    assert_eq!(home.run(&["--toolset", "support", "call", "pay"]).status, 0);
    assert_has(home.run(&["--toolset", "support", "call", "forecast"]).stderr, "unknown_tool");
    assert_lacks(home.run(&["--toolset", "support", "call", "pay_al"]).stderr, "pay_all");
}
