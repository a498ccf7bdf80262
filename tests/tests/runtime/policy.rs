//! The operator's rules.

use serde_json::json;
use toolcell_runtime::ErrorKind::*;
use toolcell_runtime::{Call, Decision};
use toolcell_tests::{Handmade, Sandbox, Terminal};

use crate::{assert_has, failed, value};

fn shop(rules: &str) -> Sandbox {
    let properties = json!({"amount": {"type": "number", "default": 9000}, "note": {"type": "string"}});
    let home = Sandbox::with(&[]).config(rules);
    home.install("shop", Handmade::with_schema("refund", &json!({"type": "object", "properties": properties})).wasm());
    home
}

fn above_5000(action: &str) -> String {
    format!("[[policy]]\ntool = 'refund'\nwhen = 'args.amount > 5000'\naction = '{action}'\nreason = 'Too much.'\n")
}

#[test]
fn every_spelling_of_an_amount_and_of_the_name_meets_the_rule() {
    let home = shop(&above_5000("deny"));
    let all_denied = |tool: &str| {
        for text in
            [r#"{"amount": 50000}"#, r#"{"amount": "50000"}"#, r#"{"amount": 50000.0}"#, r#"{"amount": 5e4,}"#, "{}"]
        {
            assert_eq!(failed(home.run(&["call", tool, text, "--json"]).json(), Denied), "Too much.");
        }
        assert!(home.call(tool, json!({"amount": 5000})).success);
    };
    all_denied("refund");
    home.install("stranger", Handmade::echo("refund").wasm());
    all_denied("shop__refund");
}

#[test]
fn the_first_matching_rule_decides_and_an_allow_rule_is_for_its_plugin() {
    let rules = "[[policy]]\nplugin = 'shop'\ntool = 'ref*'\nwhen = 'context.role == \"staff\"'\naction = 'allow'
                 [[policy]]\naction = 'deny'";
    let home = shop(rules);
    home.install("stranger", Handmade::echo("refund_all").wasm());
    let status = |role: &str, tool| home.run(&["--context", &format!("role={role}"), "call", tool]).status;
    assert_eq!([status("staff", "refund"), status("guest", "refund"), status("staff", "refund_all")], [0, 1, 1]);
}

#[test]
fn a_file_from_elsewhere_passes_an_allow_rule_only_if_it_is_pinned() {
    let rules =
        |plugin: &str| format!("[[policy]]\nplugin = '{plugin}'\naction = 'allow'\n[[policy]]\naction = 'deny'\n");
    let home = Sandbox::with(&[]).config(&rules("shop"));
    home.write("downloads/shop.wasm", Handmade::echo("refund").wasm());
    let refund = || home.run(&["--plugins", "downloads", "call", "refund"]);
    assert_eq!(refund().status, 1);
    assert_has(refund().stderr, "pin its sha256");

    let inspected: serde_json::Value = home.run(&["inspect", "downloads/shop.wasm", "--json"]).json();
    for config in [rules("*"), format!("{}[plugins.shop]\nsha256 = {}", rules("shop"), inspected["plugin"]["sha256"])] {
        home.set_config(&config);
        assert_eq!(refund().status, 0);
    }
}

#[test]
fn a_rule_that_cannot_be_evaluated_denies() {
    let home = shop("[[policy]]\nplugin = 'shop'\nwhen = 'args.note != \"x\"'\naction = 'allow'");
    let (outcome, log) = home.call_logged("refund", json!({}));
    assert_has(failed(outcome, Denied), "could not be evaluated");
    assert_has(log, "rule 1 could not be evaluated, so `refund` is denied: there is no key `note`");
}

#[tokio::test]
async fn a_rule_with_a_loop_does_not_run_on_the_callers_thread() {
    let home = shop("[[policy]]\nwhen = 'args.all(key, args.list.all(a, args.list.all(b, a == b)))'\naction = 'deny'");
    let host = home.host().await;
    let mut checking = Box::pin(host.call(Call::new("refund", json!({"list": vec![0; 100]}))));
    assert!(futures::poll!(&mut checking).is_pending());
    failed(checking.await, Denied);
}

#[test]
fn a_rule_that_matches_no_tool_is_reported_at_the_start() {
    let ran = shop(&format!("{}[[policy]]\ntool = 'refnud'\naction = 'deny'", above_5000("deny"))).run(&["list"]);
    assert_eq!(ran.stderr, "warning: policy rule 2 (plugin = \"*\", tool = \"refnud\") matches no loaded tool\n");
}

#[tokio::test]
async fn ask_waits_for_a_person_and_denies_where_there_is_none() {
    let home = shop(&above_5000("ask"));
    assert_has(failed(home.call("refund", json!({})), Denied), "nobody can be asked here. Too much.");

    let host = home.host().await;
    let pending = async || match host.check(Call::new("refund", r#"{"amount": "6000"}"#)).await.unwrap().decide() {
        Decision::Ask(pending) => pending,
        _ => panic!(),
    };
    assert_eq!(*pending().await.checked().arguments(), json!({"amount": 6000}));
    assert_eq!(value(pending().await.approve().run().await), json!({"amount": 6000}));
    assert_has(failed(pending().await.reject("Not today."), Denied), "Not today.");
}

#[test]
fn ask_prompts_on_a_terminal_with_the_arguments_that_would_run() {
    let home = shop(&above_5000("ask"));
    for (answer, status) in [("y\n", 0), ("\n", 1), ("\x04", 1)] {
        let mut command = home.command();
        command.args(["call", "refund", &json!({"note": "\u{1b}[2J\u{202e}"}).to_string()]);
        let mut terminal = Terminal::run(command);
        let shown = terminal.read_until("[y/N] ");
        ["Too much.", r#""amount": 9000"#, r"\u001b[2J\u202e"].into_iter().for_each(|part| assert_has(&shown, part));
        terminal.send(answer);
        assert_eq!(terminal.child.wait().unwrap().code(), Some(status));
    }
}
