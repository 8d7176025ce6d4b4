//! The JSON line printed for each task.

use std::io::Write;

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::worker::Task;

/// An error that means "this peer cannot do that", with the reason.
#[derive(Debug)]
pub(crate) struct Skip(pub(crate) String);

impl std::fmt::Display for Skip {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// Prints each task with its answer, and returns whether none failed.
pub(crate) fn print_all(
    tasks: &[Task],
    mut answer: impl FnMut(&Task) -> Result<Value>,
) -> Result<bool> {
    let mut success = true;
    for task in tasks {
        let line = merge([serde_json::to_value(task)?, answer(task)?]);
        success &= line["status"] != "error";
        writeln!(std::io::stdout(), "{line}")?;
    }
    Ok(success)
}

pub(crate) fn failure(error: &anyhow::Error) -> Value {
    let status = if error.is::<Skip>() { "skip" } else { "error" };
    json!({ "status": status, "detail": format!("{error:#}") })
}

/// Joins the fields of several objects into one; a later field replaces an earlier one.
pub(crate) fn merge<const N: usize>(objects: [Value; N]) -> Value {
    let fields = objects.into_iter().flat_map(|object| match object {
        Value::Object(fields) => fields,
        _ => Map::new(),
    });
    Value::Object(fields.collect())
}
