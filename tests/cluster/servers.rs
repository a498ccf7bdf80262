//! The real servers, on loopback, each with files of its own.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::{NamedTempFile, TempDir};
use toolcell_tests::Ran;

pub const PASSWORD: &str = "s3cret-of-the-database";
const NOBODY: u32 = 65534;

/// Below the ports that the system hands out, so that none is taken while its server restarts.
pub fn free_port() -> u16 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let next = || (20_000 + (std::process::id() * 211 + NEXT.fetch_add(1, Ordering::Relaxed)) % 10_000) as u16;
    std::iter::repeat_with(next).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// A process that runs until it is dropped. A test that fails shows the end of its log.
pub struct Daemon {
    child: Child,
    log: NamedTempFile,
    last_signal: Signal,
}

impl Daemon {
    pub fn start(command: &mut Command, last_signal: Signal) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = || File::options().append(true).open(log.path()).unwrap();
        let child = command.stdin(Stdio::null()).stdout(output()).stderr(output()).spawn();
        let child = child.unwrap_or_else(|error| panic!("{command:?}: {error}; run `./just test-cluster`"));
        Self { child, log, last_signal }
    }

    pub fn until(mut self, is_ready: impl Fn(&Self) -> bool) -> Self {
        let began = Instant::now();
        while !is_ready(&self) {
            assert!(self.child.try_wait().unwrap().is_none() && began.elapsed() < Duration::from_secs(120));
            std::thread::sleep(Duration::from_millis(20));
        }
        self
    }

    pub fn until_logged(self, text: &str) -> Self {
        self.until(|daemon| daemon.log().contains(text))
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy_owned(fs::read(self.log.path()).unwrap())
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn status(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }

    pub fn stop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            self.signal(self.last_signal);
            self.signal(Signal::CONT);
            self.status();
        }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            eprintln!("--- {}", Vec::from_iter(log.lines().skip(log.lines().count().saturating_sub(25))).join("\n"));
        }
        self.stop();
    }
}

fn succeed(command: &mut Command) -> String {
    let ran = Ran::of(command, b"");
    assert_eq!(ran.status, 0, "{ran:#?}");
    ran.stdout.trim().to_owned()
}

pub struct Postgres {
    pub daemon: Daemon,
    pub port: u16,
    dir: TempDir,
}

impl Postgres {
    /// `files` go in its data directory, and `settings` in its config.
    pub fn with(files: &[(&str, &str)], settings: &str) -> Self {
        let (dir, port) = (TempDir::new().unwrap(), free_port());
        let own = |path: PathBuf| geteuid().is_root().then(|| chown(path, Some(NOBODY), Some(NOBODY)).unwrap());
        let write = |name: &str, text: &str| {
            fs::write(dir.path().join(name), text).unwrap();
            fs::set_permissions(dir.path().join(name), PermissionsExt::from_mode(0o600)).unwrap();
            own(dir.path().join(name));
        };
        own(dir.path().into());
        write("password", PASSWORD);
        let options = "-D data -U toolcell --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync";
        succeed(Self::program("initdb", &dir).args(options.split(' ')));
        files.iter().for_each(|(name, text)| write(&format!("data/{name}"), text));
        let place = format!("port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\n");
        write("data/postgresql.conf", &(place + settings));
        Self { daemon: Self::serve(&dir), port, dir }
    }

    pub fn start() -> Self {
        Self::with(&[], "")
    }

    fn program(name: &str, dir: &TempDir) -> Command {
        let mut command = Command::new(name);
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(dir).env("TZ", "GMT");
        command
    }

    /// It stops as in a crash, with no checkpoint.
    fn serve(dir: &TempDir) -> Daemon {
        Daemon::start(Self::program("postgres", dir).args(["-D", "data"]), Signal::QUIT).until_logged("ready to accept")
    }

    pub fn restart(&mut self) {
        self.daemon.stop();
        self.daemon = Self::serve(&self.dir);
    }

    pub fn url(&self) -> String {
        format!("postgres://toolcell:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    pub fn sql(&self, sql: &str) -> String {
        succeed(Command::new("psql").args(["-XAt", "-c", sql, &self.url()]))
    }
}

pub struct Temporal {
    pub daemon: Daemon,
    pub port: u16,
    dir: TempDir,
}

impl Temporal {
    pub fn start() -> Self {
        let (dir, port) = (TempDir::new().unwrap(), free_port());
        Self { daemon: Self::serve(&dir, port), port, dir }
    }

    fn serve(dir: &TempDir, port: u16) -> Daemon {
        let options = format!(
            "server start-dev --headless --ip 127.0.0.1 --port {port} --db-filename temporal.db --log-level error \
            --sqlite-pragma journal_mode=wal --sqlite-pragma synchronous=normal"
        );
        Daemon::start(Self::program(dir).args(options.split(' ')), Signal::KILL).until_logged("Server:")
    }

    fn program(dir: &TempDir) -> Command {
        let mut command = Command::new("temporal");
        command.current_dir(dir).env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", dir.path());
        command
    }

    pub fn restart(&mut self) {
        self.daemon.stop();
        self.daemon = Self::serve(&self.dir, self.port);
    }

    /// Runs `temporal workflow ACTION` on a thread's workflow.
    pub fn workflow(&self, action: &str, thread: &str) -> String {
        let options = format!("workflow {action} -w toolcell/{thread} -o json --address 127.0.0.1:{}", self.port);
        succeed(Self::program(&self.dir).args(options.split(' ')))
    }
}

pub struct Redis {
    pub daemon: Daemon,
    pub port: u16,
    _dir: TempDir,
}

impl Redis {
    pub fn start() -> Self {
        let port = free_port();
        Self::with(port, &format!("--port {port}"))
    }

    pub fn with(port: u16, options: &str) -> Self {
        let (dir, mut command) = (TempDir::new().unwrap(), Command::new("redis-server"));
        command.current_dir(&dir).args(["--bind", "127.0.0.1", "--requirepass", PASSWORD]).args(options.split(' '));
        Self { daemon: Daemon::start(&mut command, Signal::KILL).until_logged("Ready to accept"), port, _dir: dir }
    }
}

pub struct Nginx {
    _daemon: Daemon,
    pub port: u16,
    _dir: TempDir,
}

impl Nginx {
    /// `http` is the body of that block, and listens on the port.
    pub fn with(port: u16, http: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let here = dir.path().display();
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {here};"));
        let config = format!(
            "daemon off; master_process off; user root; pid {here}/pid; lock_file {here}/lock; error_log stderr;
            events {{ worker_connections 4096; }} http {{ access_log off; {} {http} }}",
            temporary.concat()
        );
        fs::write(dir.path().join("nginx.conf"), config).unwrap();
        let mut command = Command::new("nginx");
        command.args(["-e", "stderr", "-c"]).arg(dir.path().join("nginx.conf"));
        let daemon =
            Daemon::start(&mut command, Signal::KILL).until(|_| TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { _daemon: daemon, port, _dir: dir }
    }

    /// Gives each request to the next of these servers.
    pub fn before(origins: &[&str]) -> Self {
        let servers: String = origins.iter().map(|origin| origin.replace("http://", "server ") + ";").collect();
        let port = free_port();
        let proxy = "proxy_pass http://replicas; proxy_set_header Host $host; proxy_buffering off;";
        Self::with(
            port,
            &format!(
                "upstream replicas {{ {servers} }} server {{ listen 127.0.0.1:{port}; location / {{ {proxy} }} }}"
            ),
        )
    }
}
