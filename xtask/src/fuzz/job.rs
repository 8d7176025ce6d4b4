//! Damages a job, and leaves it well-formed JSON.

use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};

/// Reads a job, and makes its paths absolute so that it can be saved anywhere.
pub(super) fn load(path: &Path) -> Result<Value> {
    let path = std::path::absolute(path)?;
    let mut job: Value = serde_json::from_slice(&std::fs::read(&path)?)?;
    for (pointer, _) in parts(&job) {
        if let (true, Some(Value::String(file))) = (
            pointer.ends_with("/file") || pointer == "/shader",
            job.pointer_mut(&pointer),
        ) {
            *file = path.with_file_name(&*file).to_string_lossy().into_owned();
        }
    }
    Ok(job)
}

/// Every value within `root`, with its JSON pointer.
fn parts(root: &Value) -> Vec<(String, Value)> {
    let mut parts = vec![(String::new(), root.clone())];
    let mut next = 0;
    while let Some((pointer, value)) = parts.get(next) {
        let children: Vec<_> = match value {
            Value::Object(fields) => fields
                .iter()
                .map(|(key, field)| (format!("{pointer}/{key}"), field.clone()))
                .collect(),
            Value::Array(items) => (0..8)
                .zip(items)
                .map(|(index, item)| (format!("{pointer}/{index}"), item.clone()))
                .collect(),
            _ => Vec::new(),
        };
        parts.extend(children);
        next += 1;
    }
    parts
}

fn key(pointer: &str) -> &str {
    pointer.rsplit('/').next().unwrap_or_default()
}

fn number(rng: &mut Rng) -> Value {
    match rng.u32(..8) {
        0 => json!([-1.0, 0.5, 1e-40, 3e38, -3e38, 1e300][rng.usize(..6)]),
        1..4 => json!((1u64 << rng.u32(..64)).wrapping_add_signed(rng.i64(-1..=1))),
        _ => json!(rng.u32(..18)),
    }
}

pub(super) fn mutate(text: &[u8], donor: &[u8], rng: &mut Rng) -> Vec<u8> {
    let [mut job, donor] =
        [text, donor].map(|text| serde_json::from_slice(text).unwrap_or(Value::Null));
    let pointer = rng.choice(parts(&job)).unwrap_or_default().0;
    let donor = parts(&donor);
    let namesakes: Vec<_> = donor
        .iter()
        .filter(|(other, _)| key(other) == key(&pointer))
        .collect();
    let depth = |pointer: &str| pointer.matches('/').count();
    let children: Vec<_> = donor
        .iter()
        .filter(|(other, _)| depth(other) == depth(&pointer) + 1)
        .collect();
    match (job.pointer_mut(&pointer), rng.u32(..4)) {
        (None, _) => {}
        (Some(Value::Object(fields)), 0) if !fields.is_empty() => {
            let doomed = fields
                .keys()
                .nth(rng.usize(..fields.len()))
                .cloned()
                .unwrap_or_default();
            fields.remove(&doomed);
        }
        (Some(Value::Object(fields)), 1 | 2) => {
            fields.extend(
                rng.choice(children)
                    .map(|(other, value)| (key(other).to_owned(), value.clone())),
            );
        }
        (Some(Value::Array(items)), 0) => drop(items.pop()),
        (Some(Value::Array(items)), 1) => items.extend(items.first().cloned()),
        (Some(value @ Value::Number(_)), 0..3) => *value = number(rng),
        (Some(value), _) => {
            *value = rng
                .choice(namesakes)
                .map_or(Value::Null, |(_, other)| other.clone())
        }
    }
    job.to_string().into_bytes()
}
