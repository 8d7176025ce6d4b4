//! Shows the contents of a buffer or image as numbers.

use std::fmt::Write;

use serde_json::Value;

use crate::element::Element;
use crate::error::Result;
use crate::job::Memory;
use crate::{files, terminal};

/// About how many characters a line of numbers has.
const LINE_WIDTH: usize = 96;
/// About how much memory it takes to show one.
const BYTES_PER_NUMBER: usize = 96;

/// What to show, and how.
pub(super) struct Shown<'a> {
    pub(super) memory: &'a Memory,
    /// Overrides its own type.
    element: Option<Element>,
    /// The most elements to show.
    limit: usize,
}

impl<'a> Shown<'a> {
    pub(super) fn new(memory: &'a Memory, element: Option<Element>, limit: usize) -> Result<Self> {
        let count = memory.elements(element).1.take(limit).count();
        files::check_memory(count.saturating_mul(BYTES_PER_NUMBER))?;
        Ok(Self {
            memory,
            element,
            limit,
        })
    }

    fn numbers(&self) -> (Element, usize, Vec<String>) {
        let (element, mut bits) = self.memory.elements(self.element);
        let shown = bits
            .by_ref()
            .take(self.limit)
            .map(|bits| element.show(bits));
        let shown: Vec<_> = shown.collect();
        (element, shown.len() + bits.count(), shown)
    }

    /// Lines of aligned numbers, each led by the index of its first.
    pub(super) fn text(&self) -> String {
        let (element, count, numbers) = self.numbers();
        let width = numbers.iter().map(String::len).max().unwrap_or(0);
        let columns = 1 << (LINE_WIDTH / (width + 1)).clamp(1, 16).ilog2();
        let name = terminal::name(&self.memory.name);
        let mut text = format!("{name}: {count} x {element}\n");
        for (line, numbers) in numbers.chunks(columns).enumerate() {
            let _ = write!(text, "{:6}:", line * columns);
            text.extend(numbers.iter().map(|number| format!(" {number:>width$}")));
            text.push('\n');
        }
        if numbers.len() < count {
            let _ = writeln!(text, "   ... (--print {name} shows all)");
        }
        text
    }

    /// An array. What JSON has no number for is a string, as in a job file.
    pub(super) fn json(&self) -> Value {
        let number = |text: String| text.parse().map_or(Value::String(text), Value::Number);
        self.numbers().2.into_iter().map(number).collect()
    }
}
