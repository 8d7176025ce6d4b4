//! Runs the `lanec` binary as a user does, each test in a directory of its own.

mod check;
mod compile;
mod diff;
mod explain;
mod flags;
mod jobs;
mod passes;
mod sources;
mod stored;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// Multiplies `data` by `FACTOR`.
const SCALE: &str = "override FACTOR: f32 = 2.0;
@group(0) @binding(0) var<storage, read_write> data: array<f32>;
@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3u) {
    data[id.x] *= FACTOR;
}
";

struct Sandbox(TempDir);

/// How a command ended.
#[derive(Debug)]
struct Ended {
    status: i32,
    out: String,
    err: String,
}

impl Sandbox {
    /// A directory with the bundled examples, and `scale.wgsl`.
    fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.copy_from("../../examples");
        sandbox.write("scale.wgsl", SCALE);
        sandbox
    }

    /// Adds the files of a directory, which is relative to the crate's.
    fn copy_from(&self, directory: &str) {
        let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join(directory);
        for file in fs::read_dir(directory).unwrap().flatten() {
            fs::copy(file.path(), self.0.path().join(file.file_name())).unwrap();
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// The names in a directory, sorted.
    fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap().flatten();
        let mut names: Vec<_> = entries
            .map(|e| e.file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// Only `bin` is on the path, so no test depends on what is installed.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lanec"));
        command.args(arguments.split_whitespace());
        command
            .current_dir(self.0.path())
            .env_clear()
            .env("PATH", self.path("bin"));
        command
    }

    #[track_caller]
    fn expect(&self, status: i32, arguments: &str) -> Ended {
        let output = self.command(arguments).output().unwrap();
        let ended = Ended {
            status: output.status.code().unwrap(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        };
        assert_eq!(ended.status, status, "{arguments}: {ended:#?}");
        ended
    }
}

impl Ended {
    /// Asserts that each piece is in the output or the errors.
    #[track_caller]
    fn says(&self, pieces: &[&str]) {
        for piece in pieces {
            let found = self.out.contains(piece) || self.err.contains(piece);
            assert!(found, "no {piece:?} in:\n{}{}", self.out, self.err);
        }
    }

    fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| line.parse().unwrap()).collect()
    }
}

#[test]
fn bad_usage_exits_with_2() {
    let sandbox = Sandbox::new();
    sandbox.expect(2, "compile collatz.spv").says(&["--target"]);
    sandbox
        .expect(2, "run -t gfx9000 collatz.json")
        .says(&["gfx900"]);
    let wave = sandbox.expect(2, "compile -t gfx900 --wave 32 collatz.spv");
    wave.says(&["gfx900 has subgroups of 64 lanes, not 32"]);
}

#[test]
fn targets_and_completions_name_every_chip() {
    let sandbox = Sandbox::new();
    sandbox
        .expect(0, "targets")
        .says(&["gfx1151", "g13g", "Radeon"]);
    for shell in ["bash", "zsh", "fish"] {
        let script = sandbox.expect(0, &format!("completions {shell}"));
        script.says(&["explain", "gfx1151"]);
    }
}

#[test]
fn a_pipe_gets_no_colour_and_no_commands_for_a_terminal() {
    let ended = Sandbox::new().expect(1, "run -t interp collatz.json \x1b[2Jgone.json");
    ended.says(&["pass  collatz.json", "\\u{1b}[2Jgone.json"]);
    assert!(!(ended.out + &ended.err).contains('\x1b'));
}

#[test]
fn a_closed_pipe_ends_quietly_and_loses_no_file() {
    let sandbox = Sandbox::new();
    for arguments in [
        "compile -t gfx1100 -j 1 -o out collatz.spv scale.wgsl",
        "explain -t g13g collatz.spv",
        "completions bash",
        "targets",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(arguments).stdout(writer).output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{output:?}"
        );
    }
    assert_eq!(sandbox.list("out").len(), 4);
}

#[cfg(target_os = "linux")]
#[test]
fn no_more_threads_start_than_the_address_space_holds() {
    let sandbox = Sandbox::new();
    for command in ["compile -t g13g", "run -b data=f32x4"] {
        let shaders = "scale.wgsl ".repeat(32);
        let script = format!(r#"ulimit -v 1048576 && exec "$0" {command} -j 64 {shaders}"#);
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_lanec")]);
        let output = shell.current_dir(sandbox.path("")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}
