//! Bounds the depth of WGSL's syntax tree before naga sees it.
//!
//! naga limits how deeply brackets nest, but it also recurses on chains: `a + b + c`, `- - a`,
//! `a.b.c` and `else if`. A long one would overflow any stack.

/// The deepest chain of operators and `else`s, through the brackets around it.
pub(super) const MAX_DEPTH: usize = 2048;

/// The expression or statement that is open within one pair of brackets.
#[derive(Default)]
struct Chain {
    links: usize,
    deepest_part: usize,
    /// The depth of the deepest chain that has ended within these brackets.
    deepest_ended: usize,
}

impl Chain {
    fn end(&mut self) {
        let depth = std::mem::take(&mut self.links) + std::mem::take(&mut self.deepest_part);
        self.deepest_ended = self.deepest_ended.max(depth);
    }
}

/// The text after any blanks and comments at its start. Block comments nest.
fn skip_blanks(mut text: &str) -> &str {
    let ends_line = |c| matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut open = 0_usize;
    loop {
        text = match text.as_bytes() {
            [b'/', b'*', ..] => {
                open += 1;
                &text[2..]
            }
            [b'*', b'/', ..] if open > 0 => {
                open -= 1;
                &text[2..]
            }
            [b'/', b'/', ..] if open == 0 => text.trim_start_matches(|c| !ends_line(c)),
            _ => match text.strip_prefix(|c: char| {
                open > 0 || c.is_whitespace() || matches!(c, '\u{200e}' | '\u{200f}')
            }) {
                Some(rest) => rest,
                None => return text,
            },
        };
    }
}

/// The number of the first line on which the tree is too deep, if there is one.
pub(super) fn too_deep(source: &str) -> Option<usize> {
    let (mut outer, mut chain) = (Vec::new(), Chain::default());
    let mut rest = skip_blanks(source);
    while let Some(symbol) = rest.chars().next() {
        rest = skip_blanks(&rest[symbol.len_utf8()..]);
        match symbol {
            '(' | '[' | '{' => outer.push(std::mem::take(&mut chain)),
            ')' | ']' | '}' => {
                chain.end();
                let inner = std::mem::replace(&mut chain, outer.pop().unwrap_or_default());
                chain.links += 1;
                chain.deepest_part = chain.deepest_part.max(inner.deepest_ended);
            }
            '+' | '-' | '*' | '/' | '%' | '&' | '|' | '^' | '!' | '~' | '<' | '>' | '.' => {
                chain.links += 1
            }
            _ => {}
        }
        if chain.links + chain.deepest_part > MAX_DEPTH {
            return Some(source[..source.len() - rest.len()].lines().count());
        }
        if matches!(symbol, ',' | ';') || symbol == '}' && !rest.starts_with("else") {
            chain.end();
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_chains_are_found_through_comments_and_brackets() {
        let half = "+ a".repeat(MAX_DEPTH / 2);
        assert_eq!(too_deep(&format!("\nx = f(a {half}, b) {half};")), Some(2));
        assert!(too_deep(&"a + /* ; /* */ ; */".repeat(MAX_DEPTH + 1)).is_some());
        assert!(too_deep(&"else if a { b; } // ;\n".repeat(MAX_DEPTH + 1)).is_some());
    }

    #[test]
    fn long_lists_are_not_deep() {
        for item in ["-1.5, ", "a += b * c; ", "if a < b { c(); } ", "// ----\n"] {
            assert_eq!(
                too_deep(&format!("{{ {} }}", item.repeat(MAX_DEPTH + 1))),
                None
            );
        }
    }
}
