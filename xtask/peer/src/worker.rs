//! Keeps the driver in a child process, so that a crash or a hang costs only one task.
//!
//! The parent writes a task as a JSON line to the worker, which answers with a JSON line.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, anyhow};
use nix::sys::signal::Signal;
use nix::unistd::{alarm, dup2_stdout};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::report::failure;

const WORKER: &str = "PEER_WORKER";

#[derive(Deserialize, Serialize)]
pub(crate) struct Task {
    pub(crate) name: String,
    pub(crate) path: PathBuf,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) entry: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) stage: Option<String>,
}

impl Task {
    pub(crate) fn new(path: &Path) -> Self {
        let name = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Self {
            name,
            path: path.to_owned(),
            entry: None,
            stage: None,
        }
    }
}

pub(crate) fn is_worker() -> bool {
    std::env::var_os(WORKER).is_some()
}

/// The parent's side: starts a worker whenever there is none.
pub(crate) struct Supervisor {
    command: Command,
    idle: Option<Worker>,
}

impl Supervisor {
    pub(crate) fn new(mut command: Command) -> Self {
        command
            .args(std::env::args_os().skip(1))
            .env(WORKER, "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        Self {
            command,
            idle: None,
        }
    }

    pub(crate) fn ask(&mut self, task: &Task) -> Result<Value> {
        let mut worker = self
            .idle
            .take()
            .map_or_else(|| Worker::start(&mut self.command), Ok)?;
        let Some(answer) = worker.ask(&serde_json::to_value(task)?) else {
            return Ok(failure(&worker.cause_of_death()?));
        };
        self.idle = Some(worker);
        Ok(answer)
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        if let Some(worker) = &mut self.idle {
            // Left to exit, it would run handlers that race with the driver's threads.
            let _ = worker.child.kill().and_then(|()| worker.child.wait());
        }
    }
}

struct Worker {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Worker {
    fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.spawn().context("cannot start the driver")?;
        let answers = BufReader::new(child.stdout.take().context("no pipe")?);
        Ok(Self { child, answers })
    }

    fn ask(&mut self, task: &Value) -> Option<Value> {
        writeln!(self.child.stdin.as_mut()?, "{task}").ok()?;
        let mut line = String::new();
        self.answers.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }

    fn cause_of_death(mut self) -> Result<anyhow::Error> {
        let status = self.child.wait()?;
        Ok(if status.signal() == Some(Signal::SIGALRM as i32) {
            anyhow!("timed out")
        } else {
            anyhow!("crashed: {status}")
        })
    }
}

/// The worker's side: answers tasks until the parent closes the pipe.
pub(crate) fn serve<T>(
    timeout: u32,
    open: impl FnOnce() -> Result<T>,
    work: impl Fn(&T, &Task) -> Result<Value>,
) -> Result<bool> {
    // Whatever the driver prints goes to standard error.
    let mut answers = File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
    dup2_stdout(std::io::stderr())?;
    let state = open()?;
    for line in std::io::stdin().lines() {
        let task = serde_json::from_str(&line?)?;
        if timeout > 0 {
            alarm::set(timeout);
        }
        let answer = work(&state, &task).unwrap_or_else(|error| failure(&error));
        alarm::cancel();
        answers.write_all(format!("{answer}\n").as_bytes())?;
    }
    Ok(true)
}
