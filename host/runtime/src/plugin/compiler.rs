//! Compiling, apart from the host: a hostile component or schema can take minutes and gigabytes, or crash the compiler.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;

use super::LoadError;
use super::job::{Job, Order, REFUSED};
use super::shelf::Shelf;
use crate::config::HostLimits;
use crate::sandbox::Sandbox;
use crate::text::shortened;
use crate::{ToolSpec, platform, schemas};

/// For all of a plugin's schemas. The largest manifest of usual ones takes under a second.
const SCHEMA_TIMEOUT: Duration = Duration::from_secs(20);

/// Where components are compiled, and their schemas first tried.
#[derive(Debug, Clone)]
pub enum Compiler {
    /// In a child process, under a deadline and a memory limit. The command must call
    /// [`compile_for_parent`](crate::compile_for_parent).
    Command {
        /// The program.
        program: PathBuf,
        /// The arguments that make it a compiler.
        args: Vec<OsString>,
    },
    /// In the host's own process, where nothing can stop it. Only for plugins that you trust.
    InProcess,
}

impl Compiler {
    /// The running program, started again with these arguments, on which it must call
    /// [`compile_for_parent`](crate::compile_for_parent).
    pub fn this_program(args: impl IntoIterator<Item = impl Into<OsString>>) -> io::Result<Self> {
        Ok(Self::Command { program: platform::this_program()?, args: args.into_iter().map(Into::into).collect() })
    }

    pub(super) async fn compile(
        &self,
        sandbox: &Sandbox,
        limits: &HostLimits,
        shelf: &Shelf,
        wasm: Vec<u8>,
    ) -> Result<Vec<u8>, LoadError> {
        let (job, timeout) = (Job::Compile { layout: sandbox.layout, shelf: shelf.clone() }, limits.compile_timeout.0);
        let ended = self.run(sandbox, limits, job, timeout, wasm).await?.ok_or_else(|| {
            let timeout = humantime::format_duration(timeout);
            LoadError::Compiler(format!("took longer than the {timeout} of `compile_timeout`"))
        })?;
        ended.map_err(LoadError::Invalid)
    }

    /// Fails unless the host can compile all of these tools' schemas, in good time and room.
    pub(super) async fn try_schemas(
        &self,
        sandbox: &Sandbox,
        limits: &HostLimits,
        tools: &[ToolSpec],
    ) -> Result<(), LoadError> {
        let written = Vec::from_iter(tools.iter().flat_map(schemas::Written::of));
        let input = serde_json::to_vec(&written).expect("text can be written as JSON");
        let ended = self.run(sandbox, limits, Job::TrySchemas, SCHEMA_TIMEOUT, input).await?;
        let too_slow = || Err(format!("its schemas take longer than {SCHEMA_TIMEOUT:?} to compile"));
        ended.unwrap_or_else(too_slow).map(drop).map_err(LoadError::Manifest)
    }

    /// What the job came to. None if it was stopped at its timeout.
    async fn run(
        &self,
        sandbox: &Sandbox,
        limits: &HostLimits,
        job: Job,
        timeout: Duration,
        input: Vec<u8>,
    ) -> Result<Option<Result<Vec<u8>, String>>, LoadError> {
        let Self::Command { program, args } = self else {
            return Ok(Some(sandbox.workers.blocking(move || job.run(&input)).await?));
        };
        let mut command = tokio::process::Command::new(program);
        command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        platform::detach_from_terminal(&mut command);
        let unusable = |cause: String| LoadError::Host(format!("the compiler {} failed: {cause}", program.display()));
        let mut child = command.spawn().map_err(|error| unusable(error.to_string()))?;

        let header = format!("{}\n", serde_json::json!(Order { job, memory: limits.compile_memory.0, timeout }));
        let mut stdin = child.stdin.take().expect("stdin is piped");
        // A child that stops reading says why in its exit status.
        let feed = async move { stdin.write_all(header.as_bytes()).await.and(stdin.write_all(&input).await) };
        let ended = tokio::time::timeout(timeout, async { tokio::join!(feed, child.wait_with_output()) }).await;
        let Ok((_, ended)) = ended else { return Ok(None) };

        let ended = ended.map_err(|error| unusable(error.to_string()))?;
        let said = shortened(String::from_utf8_lossy(&ended.stderr).trim(), 1000).into_owned();
        match platform::exit_code(ended.status) {
            Some(0) => Ok(Some(Ok(ended.stdout))),
            Some(code) if code == i32::from(REFUSED) => Ok(Some(Err(said))),
            Some(_) => Err(unusable(format!("{}: {said}", ended.status))),
            None => {
                let (status, memory) = (ended.status, limits.compile_memory);
                Err(LoadError::Compiler(format!(
                    "crashed the compiler or needed more than the {memory} of `compile_memory` ({status})"
                )))
            }
        }
    }
}
