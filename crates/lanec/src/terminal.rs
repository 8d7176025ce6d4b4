//! Keeps text from a user's files from commanding a terminal, or passing for a line of lanec's.

fn escape_controls(text: &str, kept: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_control() && !kept.contains(&c) {
            true => escaped.extend(c.escape_debug()),
            false => escaped.push(c),
        }
    }
    escaped
}

/// Lines, with every other control character but tabs spelt out.
pub(crate) fn lines(text: &str) -> String {
    escape_controls(text, &['\n', '\t'])
}

/// A name, with every control character spelt out.
pub(crate) fn name(text: &str) -> String {
    escape_controls(text, &[])
}
