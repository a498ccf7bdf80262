//! One build of one project: what a language's steps are written with.

use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::ForgeError;

/// What a build is doing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    /// A step has begun, and the one before it has ended.
    Began(String),
    /// The toolchain printed a line.
    Printed(String),
}

/// A program that a language needs.
pub(crate) struct Toolchain {
    /// For the user, as in "this project needs Go 1.24 or later".
    pub what: &'static str,
    /// Ways to run it, each a program and its first arguments. The first that works is used.
    pub commands: &'static [&'static [&'static str]],
    /// The arguments with which it only shows that it works.
    pub probe: &'static [&'static str],
    /// The one command that installs it.
    pub install: &'static str,
}

impl Toolchain {
    pub fn missing(&self) -> ForgeError {
        ForgeError::Missing { what: self.what, install: self.install }
    }
}

pub(crate) struct Job<'a> {
    /// The project, as an absolute path.
    pub dir: &'a Path,
    /// The project's `.toolcell`, which holds the language's SDK under `sdk/` and whatever the steps write.
    pub work: PathBuf,
    pub report: &'a dyn Fn(Step),
}

impl Job<'_> {
    /// The toolchain's program, set to run in the project.
    pub fn command(&self, toolchain: &Toolchain) -> Result<Command, ForgeError> {
        let command = |words: &[&str]| {
            let mut command = Command::new(words[0]);
            command.args(&words[1..]).current_dir(self.dir).stdin(Stdio::null());
            command
        };
        let works =
            |words: &&&[&str]| command(words).args(toolchain.probe).output().is_ok_and(|it| it.status.success());
        toolchain.commands.iter().find(works).map(|words| command(words)).ok_or_else(|| toolchain.missing())
    }

    /// Announces a step, such as "Compiling".
    pub fn begin(&self, step: &str) {
        (self.report)(Step::Began(step.into()));
    }

    /// Runs a command as a step. Its stderr is reported as it comes. Its stdout is returned, or reported if it fails.
    pub fn run(&self, step: &str, command: &mut Command) -> Result<String, ForgeError> {
        self.begin(step);
        let program = command.get_program().to_string_lossy().into_owned();
        let broken = |error: io::Error| ForgeError::Build(format!("cannot run {program}: {error}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(broken)?;
        let (mut stdout, stderr) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let mut printed = Vec::new();
        std::thread::scope(|scope| {
            scope.spawn(|| stdout.read_to_end(&mut printed));
            self.pass_on(BufReader::new(stderr));
        });
        let status = child.wait().map_err(broken)?;
        if !status.success() {
            // Lines of JSON are for programs.
            let for_people = printed.split_inclusive(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"{\""));
            for_people.for_each(|line| self.pass_on(line));
            return Err(ForgeError::Build(format!("{program} failed ({status})")));
        }
        Ok(String::from_utf8_lossy_owned(printed))
    }

    fn pass_on(&self, output: impl BufRead) {
        for line in output.split(b'\n').map_while(Result::ok) {
            (self.report)(Step::Printed(String::from_utf8_lossy(&line).trim_end().into()));
        }
    }
}
