//! `toolcell inspect`

use std::fmt::{self, Write};
use std::path::PathBuf;

use serde_json::json;
use toolcell_runtime::{Manifest, PluginId, ToolSpec, one_line};

use crate::{Exit, Setup, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, which need not be installed, or the name of a plugin that is. It runs with nothing granted
    file: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// The imports that reach outside the cell, and what in the config opens each.
const GUARDED: [(&str, &str); 8] = [
    ("wasi:filesystem/preopens", "files, with `dirs`"),
    ("wasi:http/outgoing-handler", "the network, with `http`"),
    ("wasi:sockets/", "never granted"),
    ("wasi:cli/environment", "variables, with `env`"),
    ("wasi:config/", "variables, with `env`"),
    ("toolcell:plugin/context", "who is calling, with `context`"),
    ("toolcell:plugin/state", "the agent's state, with `state`"),
    ("toolcell:plugin/store", "its own store, with `store`"),
];

pub async fn run(args: Args, setup: Setup) -> anyhow::Result<Exit> {
    let file = setup.installed(&args.file).filter(|_| !args.file.is_file()).unwrap_or(args.file);
    if file.is_dir() {
        let dir = file.display();
        terminal::error(format_args!("{dir} is a directory: name a .wasm file, such as `toolcell build` makes"));
        return Ok(Exit::Failed);
    }
    match setup.builder().inspect(&file).await {
        Ok((plugin, manifest)) if args.json => {
            let mut all = json!(manifest);
            all["plugin"] = json!(plugin);
            all["config"] = json!(manifest.needs.as_config(&plugin));
            terminal::result(&format!("{all:#}"))?;
        }
        Ok((plugin, manifest)) => terminal::page(&report(&plugin, &manifest)?)?,
        Err(error) => {
            terminal::error(format_args!("{}: {error}", file.display()));
            return Ok(Exit::Failed);
        }
    }
    Ok(Exit::Done)
}

/// All of a tool that a model reads, by lines.
pub fn described(tool: &ToolSpec) -> impl Iterator<Item = String> {
    let description = tool.description.lines().map(|line| format!("  | {line}"));
    let input = format!("  input:  {}", tool.input_schema);
    let output = tool.output_schema.iter().map(|schema| format!("  output: {schema}"));
    std::iter::once(format!("{} ({})", tool.name, tool.effect)).chain(description).chain([input]).chain(output)
}

/// What an import reaches outside the cell, and what opens it.
pub fn guard_of(import: &str) -> Option<&'static str> {
    GUARDED.iter().find(|(prefix, _)| import.starts_with(prefix)).map(|(_, meaning)| *meaning)
}

/// All that the plugin wrote is indented, so that it cannot pass for a part of the report.
fn report(plugin: &PluginId, manifest: &Manifest) -> Result<String, fmt::Error> {
    let mut out = format!("Plugin {}\nsha256 {}\n\nTools\n", plugin.name, plugin.sha256);
    for tool in &manifest.tools {
        described(tool).try_for_each(|line| writeln!(out, "  {line}"))?;
    }

    if !manifest.skipped.is_empty() {
        writeln!(out, "\nSkipped")?;
        manifest.skipped.iter().try_for_each(|it| writeln!(out, "  {}: {}", one_line(&it.function), it.reason))?;
    }

    writeln!(out, "\nImports{}", if manifest.imports.is_empty() { "\n  none" } else { "" })?;
    for import in &manifest.imports {
        match guard_of(import) {
            Some(meaning) => writeln!(out, "  {:44}{meaning}", one_line(import))?,
            None => writeln!(out, "  {}", one_line(import))?,
        }
    }

    match manifest.needs.as_config(plugin) {
        None => writeln!(out, "\nNeeds\n  nothing")?,
        Some(table) => {
            writeln!(
                out,
                "\nNeeds\n  To grant what it asks for, add this to the config and fill in the words in capitals:\n"
            )?;
            table.lines().try_for_each(|line| writeln!(out, "  {line}"))?;
        }
    }
    Ok(out)
}
