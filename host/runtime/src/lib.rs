//! Loads WebAssembly tool plugins and runs each call in a fresh sandbox.
//!
//! ```no_run
//! use toolcell_runtime::{Call, Compiler, Config, Host};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let host = Host::builder(Config::default(), Compiler::InProcess).plugins("plugins").load().await?;
//! let outcome = host.call(Call::new("calculate", r#"{"expression": "0.1 + 0.2"}"#)).await;
//! println!("{}", outcome.text());
//! # Ok(())
//! # }
//! ```
//!
//! Every call goes one way, and the types allow no other:
//!
//! ```text
//! Call -> look up -> repair -> validate -> Checked -> policy -> Cleared -> cache, retry -> cell
//!      -> check the output -> Outcome -> audit
//! ```

mod arguments;
mod backends;
mod call;
mod config;
mod cut;
mod executor;
mod host;
mod native;
mod outcome;
mod platform;
mod plugin;
mod policy;
mod registry;
mod retry_after;
mod sandbox;
mod schemas;
mod text;
mod tool;
mod toolset;
mod weight;

pub use arguments::{parse_lenient, parse_strict};
pub use backends::{Backends, Generations, SharedResults};
pub use call::{Arguments, Call, Caller, HttpStandIn, Progress, ProgressSink};
pub use config::quoted as toml_string;
pub use config::{Config, ConfigError, Limits, Size};
pub use cut::{RESULT_LIMIT, cut};
pub use executor::{Checked, Cleared, Decision, Fence, Pending, Running};
pub use host::{Host, HostBuilder, HostError};
pub use native::NativeTool;
pub use outcome::{Content, ErrorKind, Failure, Outcome, Output, PluginId, Usage};
pub use platform::{create_private_dir, create_private_file, raise_open_file_limit};
pub use plugin::{Compiler, LoadError, Manifest, Needs, Skipped, compile_for_parent};
pub use registry::{Catalog, Problem, is_plugin_file};
pub use retry_after::retry_after;
pub use sandbox::{Store, StoreBackend, StoreChange, StoreError};
pub use text::{one_line, printable};
pub use tool::{Effect, Tool, ToolSpec};
pub use toolset::{Toolset, ToolsetError};
