//! Totals, ratios, and counts of shaders helped and hurt.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use super::compiler::{Figures, WORK};

/// One shader or job on both sides.
pub(super) struct Pair {
    pub(super) path: PathBuf,
    pub(super) ours: Figures,
    pub(super) theirs: Figures,
}

#[derive(Clone, Copy, PartialEq)]
enum Better {
    Less,
    /// Less, by more than the noise in a timing.
    Faster,
    More,
}

const NOISE: f64 = 1.05;
const WORST_SHOWN: usize = 5;

/// Each figure's key and title.
const FIGURES: [(&str, &str, Better); 8] = [
    ("run_ms", "run time, ms", Better::Faster),
    ("compile_ms", "compile time, ms", Better::Faster),
    (WORK, "instructions", Better::Less),
    ("instructions", "with waits and hints", Better::Less),
    ("code_bytes", "code bytes", Better::Less),
    ("waves", "waves", Better::More),
    ("spills", "spills", Better::Less),
    ("scratch_bytes", "scratch bytes", Better::Less),
];

/// One figure over all pairs.
struct Row<'a> {
    totals: [f64; 2],
    /// The geometric mean of ours over theirs, where neither is zero.
    ratio: Option<f64>,
    helped: usize,
    /// With how many times worse each is, the worst first.
    hurt: Vec<(f64, &'a Pair)>,
}

impl<'a> Row<'a> {
    fn new(pairs: &'a [Pair], key: &str, better: Better) -> Option<Self> {
        let both = |pair: &'a Pair| Some((*pair.ours.get(key)?, *pair.theirs.get(key)?, pair));
        pairs.iter().find_map(both)?;
        let mut row = Self {
            totals: [0.0; 2],
            ratio: None,
            helped: 0,
            hurt: Vec::new(),
        };
        let mut logarithms = Vec::new();
        for (ours, theirs, pair) in pairs.iter().filter_map(both) {
            row.totals = [row.totals[0] + ours, row.totals[1] + theirs];
            logarithms.extend((ours > 0.0 && theirs > 0.0).then(|| (ours / theirs).ln()));
            let badness = if better == Better::More {
                theirs / ours
            } else {
                ours / theirs
            };
            let margin = if better == Better::Faster { NOISE } else { 1.0 };
            row.helped += usize::from(badness < 1.0 / margin);
            row.hurt
                .extend((badness > margin).then_some((badness, pair)));
        }
        row.ratio = (!logarithms.is_empty())
            .then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp());
        row.hurt.sort_by(|a, b| b.0.total_cmp(&a.0));
        Some(row)
    }
}

/// Prints as a Markdown table, followed by the worst cases.
pub(super) struct Comparison<'a> {
    pub(super) pairs: &'a [Pair],
    pub(super) baseline: &'a str,
}

impl Display for Comparison<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let row = |(key, title, better)| Some((key, title, Row::new(self.pairs, key, better)?));
        let rows: Vec<_> = FIGURES.into_iter().filter_map(row).collect();
        writeln!(
            f,
            "| {:20} | {:>10} | {:>10} | mean ratio | helped | hurt |",
            "", "lanec", self.baseline
        )?;
        writeln!(
            f,
            "|{:-<22}|{0:-<11}:|{0:-<11}:|{0:-<11}:|{0:-<7}:|{0:-<5}:|",
            ""
        )?;
        for (key, title, row) in &rows {
            let ([ours, theirs], helped) = (row.totals, row.helped);
            let ratio = row
                .ratio
                .map_or(String::new(), |ratio| format!("{ratio:.3}"));
            let (digits, hurt) = (usize::from(key.ends_with("_ms")), row.hurt.len());
            writeln!(
                f,
                "| {title:20} | {ours:10.digits$} | {theirs:10.digits$} | {ratio:>10} | {helped:6} | {hurt:4} |"
            )?;
        }
        for (key, title, row) in rows.iter().filter(|(.., row)| !row.hurt.is_empty()) {
            writeln!(f, "\nworst {title}:")?;
            for (_, pair) in row.hurt.iter().take(WORST_SHOWN) {
                writeln!(
                    f,
                    "  {} against {}: {}",
                    pair.ours[*key],
                    pair.theirs[*key],
                    pair.path.display()
                )?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_count_in_the_direction_that_is_better() {
        let pairs = [(1.0, 8.0), (4.0, 2.0), (1.0, 2.0), (0.0, 0.0)].map(|(ours, theirs)| Pair {
            path: PathBuf::new(),
            ours: Figures::from([("x".to_owned(), ours)]),
            theirs: Figures::from([("x".to_owned(), theirs)]),
        });
        let less = Row::new(&pairs, "x", Better::Less).unwrap();
        assert_eq!(
            (less.totals, less.helped, less.hurt.len()),
            ([6.0, 12.0], 2, 1)
        );
        assert!((less.ratio.unwrap() - 0.5).abs() < 1e-9);
        let more = Row::new(&pairs, "x", Better::More).unwrap();
        assert_eq!((more.helped, more.hurt[0].0), (1, 8.0));
        assert!(Row::new(&pairs, "y", Better::Less).is_none());
    }
}
