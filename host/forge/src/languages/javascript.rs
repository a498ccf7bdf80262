//! JavaScript and TypeScript, as a snapshot of StarlingMonkey that has run the project's bundle.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Language, pinned};
use crate::ForgeError;
use crate::job::{Job, Toolchain};

pub(super) const JAVASCRIPT: Language = Language {
    name: "js",
    aliases: &["javascript", "ts", "typescript"],
    marker: "tools.ts, tools.js",
    recognises: |dir| entries(dir).next().is_some(),
    sdk: &["js", "wit"],
    build,
};

const NODE: Toolchain = Toolchain {
    what: "Node.js 26 or later, with npm",
    commands: &[&["node"]],
    probe: &["--eval", "process.exit(parseInt(process.versions.node) < 26 ? 1 : 0)"],
    install: if cfg!(target_os = "macos") {
        "brew install node"
    } else {
        // A distribution's own is often too old.
        "curl -fsSL https://raw.githubusercontent.com/tj/n/master/bin/n | sudo bash -s install 26"
    },
};

/// On Windows it is a script, which only its full name finds.
const NPM: Toolchain = Toolchain { commands: &[&["npm"], &["npm.cmd"]], probe: &["--version"], ..NODE };

/// A package's scripts would run outside any sandbox, and nothing that they could compile can be bundled.
const NPM_FLAGS: [&str; 5] =
    ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"];

#[derive(Deserialize)]
struct Package {
    #[serde(default)]
    dependencies: BTreeMap<String, IgnoredAny>,
}

fn entries(dir: &Path) -> impl Iterator<Item = &'static str> {
    ["tools.ts", "tools.js"].into_iter().filter(move |name| dir.join(name).is_file())
}

fn build(job: &Job<'_>) -> Result<PathBuf, ForgeError> {
    let [entry] = entries(job.dir).collect::<Vec<_>>()[..] else {
        return Err(ForgeError::unusable(job.dir, "it must have one of tools.ts and tools.js, and not both"));
    };
    let mut node = job.command(&NODE)?;
    let tools = pinned::tools("js", |dir| {
        job.run("Fetching ComponentizeJS (once)", job.command(&NPM)?.arg("ci").args(NPM_FLAGS).current_dir(dir))
    })?;
    if lacks_a_dependency(job.dir)? {
        job.run("Installing dependencies", job.command(&NPM)?.arg("install").args(NPM_FLAGS))?;
    }
    let component = job.work.join("component.wasm");
    node.arg(tools.join("build.js")).arg(entry).arg(job.work.join("sdk")).arg(&component);
    job.run("Bundling, and snapshotting the engine", &mut node)?;
    Ok(component)
}

/// Packages that are there are left alone, since pnpm or a workspace may have put them there.
fn lacks_a_dependency(dir: &Path) -> Result<bool, ForgeError> {
    let path = dir.join("package.json");
    if !path.exists() {
        return Ok(false);
    }
    let text = fs::read_to_string(&path).map_err(ForgeError::at(&path))?;
    let package: Package = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| ForgeError::unusable(&path, error))?;
    let is_installed = |name: &String| dir.ancestors().any(|above| above.join("node_modules").join(name).is_dir());
    Ok(!package.dependencies.keys().all(is_installed))
}
