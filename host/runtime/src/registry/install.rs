//! Gives each loaded plugin its grants and its tools their names.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Catalog, Problem, changes, naming};
use crate::arguments::nearest;
use crate::config::{PluginConfig, plugin_table};
use crate::executor::Lane;
use crate::native::{self, Native};
use crate::plugin::Plugin;
use crate::sandbox::{Grants, Reserved};
use crate::tool::{Declared, Handler, NATIVE};
use crate::{Config, HostError, NativeTool, Tool};

/// A file in a plugin directory.
pub(super) struct Found<'a> {
    pub path: &'a Path,
    pub plugin: Option<&'a Arc<Plugin>>,
    pub in_config_dir: bool,
}

/// What a plugin's calls share. It outlives reloads, so that connections stay open and running calls still count.
#[derive(Clone)]
pub(super) struct Share {
    grants: Arc<Grants>,
    lane: Arc<Lane>,
}

pub(super) struct Installer {
    natives: Vec<Native>,
    cache_dir: PathBuf,
    shares: HashMap<String, Share>,
}

impl Installer {
    pub fn new(natives: Vec<Native>, cache_dir: PathBuf) -> Self {
        Self { natives, cache_dir, shares: HashMap::new() }
    }

    pub fn fill(&mut self, catalog: &mut Catalog, dirs: &[PathBuf], found: &[Found<'_>]) {
        let config = catalog.config.clone();
        let reserved =
            LazyCell::new(|| Reserved::new(&config, &self.cache_dir, dirs, found.iter().map(|file| file.path)));
        let previous = std::mem::take(&mut self.shares);
        let mut tools = Vec::new();

        for file in without_twins(found, &mut catalog.problems) {
            let Some(plugin) = file.plugin else { continue };
            let name = &plugin.id.name;
            let table = table_for(&config, file, plugin, &mut catalog.warnings);
            let is_outsider = !file.in_config_dir && !matches!(table, Ok(Some(_)));
            let grants = match table {
                Ok(Some(table)) => Grants::new(name, table, &config, &reserved),
                Ok(None) => Ok(Grants::none(name, config.limits)),
                Err(reason) => Err(reason),
            };
            match grants {
                Ok(grants) => {
                    let share = Share::new(grants, previous.get(name));
                    let tool = |declared| Tool { is_outsider, ..share.tool(declared, Handler::Plugin(plugin.clone())) };
                    tools.extend(plugin.tools.iter().map(tool));
                    catalog.plugins.insert(name.clone(), plugin.clone());
                    self.shares.insert(name.clone(), share);
                }
                Err(reason) => catalog.problems.push(Problem::new(file.path, reason)),
            }
        }

        catalog.native = Share::native(&config, previous.get(NATIVE));
        self.shares.insert(NATIVE.into(), catalog.native.clone());
        catalog.list(tools, &self.natives);
        if catalog.loaded {
            catalog.warnings.extend(strays(&config, found));
        }
    }
}

impl Catalog {
    /// This catalog with more of the embedder's own tools, for the callers that are to have them alone.
    pub fn with_natives(&self, natives: Vec<NativeTool>) -> Result<Self, HostError> {
        let declared = self.tools.values().map(|tool| Tool { name: tool.spec().name.clone(), ..Tool::clone(tool) });
        let mut catalog = Self { warnings: Vec::new(), ..self.clone() };
        catalog.list(declared.collect(), &native::check(natives)?);
        changes::log(self, &catalog);
        Ok(catalog)
    }

    fn list(&mut self, mut tools: Vec<Tool>, natives: &[Native]) {
        tools.extend(natives.iter().map(|(tool, function)| self.native.tool(tool, Handler::Native(function.clone()))));
        self.tools = naming::list(tools, &mut self.warnings);
        if self.loaded {
            self.warnings.extend(self.config.policy.idle_rules(self.tools.values().map(Arc::as_ref)));
        }
    }
}

impl Share {
    pub fn native(config: &Config, previous: Option<&Self>) -> Self {
        let limits = config.plugins.get(NATIVE).map_or(config.limits, |table| config.limits.with(&table.limits));
        Self::new(Grants::none(NATIVE, limits), previous)
    }

    fn new(grants: Grants, previous: Option<&Self>) -> Self {
        match previous {
            Some(same) if same.grants.is_same_as(&grants) => same.clone(),
            Some(Self { lane, .. }) if lane.suits(&grants.limits) => {
                Self { lane: lane.clone(), grants: Arc::new(grants) }
            }
            _ => Self {
                lane: Arc::new(Lane::new(&grants.limits, previous.map(|share| &*share.lane))),
                grants: Arc::new(grants),
            },
        }
    }

    fn tool(&self, declared: &Arc<Declared>, handler: Handler) -> Tool {
        let name = declared.spec.name.clone();
        let description = self.grants.config.tools.get(&name).and_then(|tool| tool.description.clone());
        let declared = description.map_or_else(|| declared.clone(), |text| Arc::new(declared.described_as(text)));
        Tool { name, declared, handler, grants: self.grants.clone(), lane: self.lane.clone(), is_outsider: false }
    }
}

/// A line for each table and toolset entry that is about no file, and so probably has a slip in a name.
fn strays(config: &Config, found: &[Found<'_>]) -> Vec<String> {
    let names = || found.iter().filter_map(|file| file.path.file_stem()?.to_str()).chain([NATIVE]);
    let tables = config.plugins.keys().filter(|table| names().all(|name| name != *table)).map(|table| {
        let close = nearest(table.trim_end_matches(".wasm"), names());
        let advice = close.first().map(|name| format!("; did you mean {}?", plugin_table(name))).unwrap_or_default();
        format!("{} applies to nothing, as there is no {table}.wasm{advice}", plugin_table(table))
    });
    let entries = config.toolsets.iter().flat_map(|(toolset, entries)| {
        let stray = entries.plugin_globs().filter(|glob| !names().any(|name| glob.matches(name)));
        stray.map(move |glob| format!("the toolset `{toolset}` names the plugin `{glob}`, and there is none"))
    });
    tables.chain(entries).collect()
}

/// The files whose names no other directory has. Of two, neither is the one that the operator's config means.
fn without_twins<'a, 'b>(found: &'a [Found<'b>], problems: &mut Vec<Problem>) -> Vec<&'a Found<'b>> {
    let mut by_name: BTreeMap<Option<&OsStr>, Vec<&Found<'_>>> = BTreeMap::new();
    found.iter().for_each(|file| by_name.entry(file.path.file_name()).or_default().push(file));
    let only = |files: Vec<&'a Found<'b>>| {
        for twin in &files[1..] {
            let reason =
                format!("{} has the same name, so neither is loaded; remove or rename one", files[0].path.display());
            problems.push(Problem::new(twin.path, crate::one_line(&reason)));
        }
        (files.len() == 1).then_some(files[0])
    };
    by_name.into_values().filter_map(only).collect()
}

/// The plugin's table, if it is meant for this very file.
fn table_for<'a>(
    config: &'a Config,
    file: &Found<'_>,
    plugin: &Plugin,
    warnings: &mut Vec<String>,
) -> Result<Option<&'a PluginConfig>, String> {
    let Some(table) = config.plugins.get(&plugin.id.name) else { return Ok(None) };
    let (header, sha256) = (plugin_table(&plugin.id.name), &plugin.id.sha256);
    match &table.sha256 {
        Some(pin) if pin.0 != *sha256 => {
            return Err(format!(
                "its sha256 is {sha256}, but {header} pins {}; if you trust this file, change the pin",
                pin.0
            ));
        }
        None if !file.in_config_dir => {
            let path = file.path.display();
            warnings.push(format!(
                "{header} does not apply to {path}, which is outside the config's plugin_dirs. To apply it, add: sha256 = \"{sha256}\""
            ));
            return Ok(None);
        }
        _ => {}
    }
    let strays = table.tools.keys().filter(|name| plugin.tools.iter().all(|tool| tool.spec.name != **name));
    warnings.extend(strays.map(|name| format!("{header} has settings for the tool `{name}`, which the plugin lacks")));
    Ok(Some(table))
}
