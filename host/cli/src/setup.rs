//! What the flags that every command shares come to: a config, a host and a caller.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;
use serde_json::Value;
use toolcell_agent::{SqliteStore, StoreError, ThreadStore};
use toolcell_runtime::{Caller, Compiler, Config, Host, HostBuilder};

use crate::commands::cluster::Link;

#[derive(clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Flags {
    /// The config file [default: $TOOLCELL_CONFIG, else ~/.config/toolcell/toolcell.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Load the plugins of this directory too. They get no grants unless the config pins their sha256
    #[arg(long, global = true, value_name = "DIR")]
    plugins: Vec<PathBuf>,
    /// Offer only the tools of this entry of the config's [toolsets]
    #[arg(long, global = true, value_name = "NAME")]
    toolset: Option<String>,
    /// Say who is calling, to the policy and to plugins that are granted the key. KEY:=JSON gives a value that is not text
    #[arg(long, global = true, value_name = "KEY=VALUE", value_parser = context_entry)]
    context: Vec<(String, Value)>,
    /// The first word of the command line. In the wheel, the process's own is Python.
    #[arg(skip)]
    pub program: Option<PathBuf>,
}

fn context_entry(text: &str) -> Result<(String, Value), String> {
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("expected KEY=VALUE")?;
    match key.strip_suffix(':') {
        Some(key) => {
            Ok((key.into(), toolcell_runtime::parse_strict(value).map_err(|cause| format!("not JSON: {cause}"))?))
        }
        None => Ok((key.into(), value.into())),
    }
}

pub struct Setup {
    flags: Flags,
    config: Config,
    compiler: Compiler,
    cluster: Option<Link>,
}

impl Setup {
    pub fn new(flags: Flags, compiler: Compiler) -> anyhow::Result<Self> {
        let mut config = Config::discover(flags.config.as_deref())?;
        let is_default = flags.config.is_none() && config.path() == Some(&Config::default_path());
        let local = Path::new("toolcell.toml").canonicalize().ok();
        if is_default && local.is_some() && local != Config::default_path().canonicalize().ok() {
            tracing::warn!("./toolcell.toml is not read by itself; if you trust it, pass --config toolcell.toml");
        }
        for dir in &flags.plugins {
            ensure!(
                dir.is_dir(),
                "--plugins {}: that is not a directory; name the one that holds the .wasm files",
                dir.display()
            );
        }
        if let Some(name) = &flags.toolset {
            config.toolset(name)?;
        }
        let cluster = config.names_cluster().then(|| Link::attach(&mut config)).transpose()?;
        Ok(Self { flags, config, compiler, cluster })
    }

    pub fn cluster(&self) -> Option<&Link> {
        self.cluster.as_ref()
    }

    /// Where the config keeps threads.
    pub fn threads(&self) -> Result<Arc<dyn ThreadStore>, StoreError> {
        Ok(match &self.cluster {
            Some(cluster) => {
                cluster.mention_unmoved_data();
                cluster.workers()
            }
            None => Arc::new(SqliteStore::open(&self.config.data_dir)?),
        })
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn compiler(&self) -> Compiler {
        self.compiler.clone()
    }

    pub fn builder(&self) -> HostBuilder {
        self.flags.plugins.iter().fold(Host::builder(self.config.clone(), self.compiler()), HostBuilder::plugins)
    }

    /// A host with every plugin loaded.
    pub async fn host(&self) -> anyhow::Result<Host> {
        Ok(self.builder().load().await?)
    }

    pub fn toolset_name(&self) -> Option<&str> {
        self.flags.toolset.as_deref()
    }

    pub fn caller(&self, host: &Host) -> anyhow::Result<Caller> {
        let toolset = self.flags.toolset.as_deref().map(|name| host.toolset(name)).transpose()?;
        Ok(Caller {
            toolset: toolset.unwrap_or_default(),
            context: Arc::new(self.flags.context.iter().cloned().collect()),
        })
    }

    /// This program and the flags that give it the same config and plugins, for a shell in any directory.
    pub fn command_line(&self) -> String {
        let word = |path: &Path| {
            let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
            shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
        };
        let mut line = match &self.flags.program {
            Some(program) if program.components().count() > 1 => word(program),
            _ => "toolcell".to_owned(),
        };
        let flags = (self.flags.config.iter().map(|file| ("--config", file)))
            .chain(self.flags.plugins.iter().map(|dir| ("--plugins", dir)));
        flags.for_each(|(flag, path)| line += &format!(" {flag} {}", word(path)));
        line
    }

    /// The file of the plugin that has this name.
    pub fn installed(&self, name: &Path) -> Option<PathBuf> {
        self.plugin_dirs().map(|dir| dir.join(name).with_added_extension("wasm")).find(|file| file.is_file())
    }

    fn plugin_dirs(&self) -> impl Iterator<Item = &PathBuf> {
        self.flags.plugins.iter().chain(&self.config.plugin_dirs)
    }

    /// What to tell a user who has no tools.
    pub fn where_plugins_go(&self) -> String {
        if let Some(name) = &self.flags.toolset {
            return format!("Check the entries of the toolset `{name}`.");
        }
        match self.plugin_dirs().next() {
            Some(dir) => format!("Copy a plugin's .wasm file into {}, or pass --plugins DIR.", dir.display()),
            None => "Pass --plugins DIR, or set plugin_dirs in the config.".into(),
        }
    }
}
