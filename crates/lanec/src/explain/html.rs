//! An explanation as one page that needs no other file.
//!
//! Text from the shader reaches the page only through [`Text`], and only as the content of an
//! element. Attributes hold numbers. Elements with one `data-line` light up together.

use std::fmt::{self, Display, Write};

use super::Explanation;
use crate::place::Place;

const PREFACE: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">"#;
const ARROW_TIP: &str = r#"<marker id="tip" viewBox="0 0 6 6" refX="6" refY="3" markerWidth="6"
markerHeight="6" orient="auto"><polygon points="0,0 6,3 0,6"/></marker>"#;

/// The plot's height, in the units of its view box.
const PLOT_HEIGHT: f64 = 100.0;
/// The graph's geometry, in pixels.
const NODE_PITCH: usize = 30;
const NODE_HEIGHT: usize = 20;
const NODE_WIDTH: usize = 330;
const INDENT: usize = 22;
const MARGIN: usize = 50;
const DEEPEST: usize = 24;

/// Shows anything as text.
struct Text<T>(T);

impl<T: Display> Display for Text<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| match c {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", c as u32),
            _ if c.is_control() && c != '\t' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}

/// The attributes that tie an element to a source line and to a row of the code.
struct Link(Option<Place>, Option<usize>);

impl Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(Place { file, line }) = self.0 {
            write!(f, " data-line=\"{file}-{line}\"")?;
        }
        self.1
            .map_or(Ok(()), |row| write!(f, " data-row=\"{row}\""))
    }
}

fn divergence_class(is_divergent: bool) -> &'static str {
    if is_divergent { "divergent" } else { "uniform" }
}

impl Explanation<'_> {
    pub(crate) fn write_html(&self, out: &mut String) -> fmt::Result {
        let (title, summary) = (Text(&self.title), Text(&self.summary));
        let (style, script) = (include_str!("page.css"), include_str!("page.js"));
        writeln!(out, "{PREFACE}")?;
        writeln!(out, "<title>{title}</title>\n<style>\n{style}</style>")?;
        writeln!(out, "<header><h1>{title}</h1><p>{summary}</p>")?;
        self.write_plot(out)?;
        writeln!(out, "</header>\n<main>\n<section id=\"source\">")?;
        self.write_sources(out)?;
        writeln!(out, "</section>\n<section id=\"code\">")?;
        self.write_rows(out)?;
        writeln!(out, "</section>\n<section id=\"notes\">")?;
        if !self.occupancy.is_empty() {
            writeln!(out, "<h2>Occupancy</h2><p>{}</p>", self.occupancy.join(" "))?;
        }
        self.write_peaks(out)?;
        self.write_branch_list(out)?;
        self.write_graph(out)?;
        writeln!(
            out,
            "</section>\n</main>\n<script>\n{script}</script>\n</html>"
        )
    }

    fn write_plot(&self, out: &mut String) -> fmt::Result {
        write!(out, "<p class=\"legend\">Live registers along the code:")?;
        for (index, file) in self.pressures.iter().enumerate() {
            write!(
                out,
                " <b class=\"file{index}\">{}, at most {}</b>",
                file.name, file.peak
            )?;
        }
        let width = self.rows.len();
        let top = self
            .pressures
            .iter()
            .map(|file| file.peak)
            .fold(1, u32::max);
        writeln!(
            out,
            "</p>\n<svg id=\"plot\" viewBox=\"0 -2 {width} {}\" preserveAspectRatio=\"none\">",
            PLOT_HEIGHT + 2.0
        )?;
        for file in 0..self.pressures.len() {
            write!(out, "<path class=\"file{file}\" d=\"M0 {PLOT_HEIGHT}")?;
            let mut x = 0;
            for run in self
                .rows
                .chunk_by(|a, b| a.live.get(file) == b.live.get(file))
            {
                let share = f64::from(run[0].live.get(file).copied().unwrap_or(0)) / f64::from(top);
                x += run.len();
                write!(out, "V{:.1}H{x}", PLOT_HEIGHT * (1.0 - share))?;
            }
            writeln!(out, "V{PLOT_HEIGHT}\"/>")?;
        }
        writeln!(out, "<path id=\"cursor\"/></svg>")
    }

    fn write_sources(&self, out: &mut String) -> fmt::Result {
        let mut costs = std::collections::HashMap::<Place, usize>::new();
        for row in self.rows.iter().filter(|row| row.offset.is_some()) {
            row.place
                .into_iter()
                .for_each(|place| *costs.entry(place).or_default() += 1);
        }
        if let Some(advice) = self.missing_lines() {
            return writeln!(out, "<h2>Source</h2><p>{advice}</p>");
        }
        for (file, (name, lines)) in self.sources.files().enumerate() {
            writeln!(
                out,
                "<h2>{} <small>line, instructions</small></h2>",
                Text(name)
            )?;
            let mut numbers: Vec<_> = (1..=lines.len()).collect();
            let beyond = costs
                .keys()
                .filter(|place| place.file == file && place.line > lines.len());
            numbers.extend(beyond.map(|place| place.line));
            numbers.sort_unstable();
            for line in numbers {
                let place = Place { file, line };
                let cost = costs.get(&place).map(usize::to_string).unwrap_or_default();
                let text = Text(
                    lines
                        .get(line - 1)
                        .unwrap_or(&"(the shader lacks this text)"),
                );
                writeln!(
                    out,
                    "<div{}><i>{line:4}</i> <b>{cost:>4}</b>  {text}</div>",
                    Link(Some(place), None)
                )?;
            }
        }
        Ok(())
    }

    fn write_rows(&self, out: &mut String) -> fmt::Result {
        write!(out, "<h2>Code <small>offset")?;
        for (index, file) in self.pressures.iter().enumerate() {
            write!(out, ", <b class=\"file{index}\">{}</b>", file.name)?;
        }
        writeln!(out, "</small></h2>")?;
        for (index, row) in self.rows.iter().enumerate() {
            write!(out, "<div{}>", Link(row.place, Some(index)))?;
            if let Some(offset) = row.offset {
                write!(out, "<i>{offset:6x}</i>")?;
                for (file, live) in row.live.iter().take(self.pressures.len()).enumerate() {
                    write!(out, " <b class=\"file{file}\">{live:3}</b>")?;
                }
            }
            writeln!(out, "  {}</div>", Text(row.text))?;
        }
        Ok(())
    }

    fn write_peaks(&self, out: &mut String) -> fmt::Result {
        for (index, file) in self.pressures.iter().enumerate().rev() {
            let link = Link(file.row.and_then(|row| self.rows[row].place), file.row);
            let is_first = index + 1 == self.pressures.len();
            let (open, name, peak) = (if is_first { " open" } else { "" }, file.name, file.peak);
            write!(
                out,
                "<details{open}><summary>Live {name}: {peak} at the peak</summary>"
            )?;
            writeln!(out, "<ul>\n<li{link}>Show the peak</li>")?;
            for origin in &file.origins {
                let (link, units) = (Link(origin.place, origin.row), origin.units);
                let line = Text(self.quote(origin.place));
                let values = Text(origin.describe(&self.rows));
                write!(out, "<li{link}><b class=\"file{index}\">{units}</b> ")?;
                writeln!(out, "<code>{line}</code><small>{values}</small></li>")?;
            }
            writeln!(out, "</ul></details>")?;
        }
        Ok(())
    }

    fn write_branch_list(&self, out: &mut String) -> fmt::Result {
        let totals = self.branch_totals();
        writeln!(
            out,
            "<details open><summary>Branches: {totals}</summary><ul>"
        )?;
        for branch in &self.branches {
            let (link, title) = (Link(branch.place, None), branch.title());
            let class = divergence_class(branch.reason.is_some());
            let line = Text(self.quote(branch.place));
            let because = Text(branch.because(&self.sources).unwrap_or_default());
            write!(out, "<li{link}><b class=\"{class}\">{title}</b> ")?;
            writeln!(out, "<code>{line}</code><small>{because}</small></li>")?;
        }
        writeln!(out, "</ul></details>")
    }

    /// The top left of a block's box. Blocks go down the page in order, indented by their nesting.
    fn corner(&self, node: usize) -> (usize, usize) {
        let depth = self.nodes[node].depth.min(DEEPEST);
        (MARGIN + INDENT * depth, NODE_PITCH * node + 2)
    }

    fn write_graph(&self, out: &mut String) -> fmt::Result {
        let lefts = (0..self.nodes.len()).map(|node| self.corner(node).0);
        let width = lefts.max().unwrap_or(0) + NODE_WIDTH + 2;
        let height = NODE_PITCH * self.nodes.len();
        let title = "Control flow of the optimised IR";
        writeln!(out, "<details open><summary>{title}</summary>")?;
        writeln!(out, r#"<svg id="graph" width="{width}" height="{height}">"#)?;
        writeln!(out, "{ARROW_TIP}")?;
        for (index, node) in self.nodes.iter().enumerate() {
            for &to in &node.successors {
                self.write_edge(out, index, to)?;
            }
            let ((x, y), link) = (self.corner(index), Link(node.place, None));
            let (class, label) = (divergence_class(node.divergent), &node.label);
            let line = node.place.map(|place| format!(", line {}", place.line));
            let line = line.unwrap_or_default();
            write!(
                out,
                r#"<g class="{class}"{link} transform="translate({x} {y})">"#
            )?;
            write!(
                out,
                r#"<rect width="{NODE_WIDTH}" height="{NODE_HEIGHT}" rx="4"/>"#
            )?;
            writeln!(out, r#"<text x="6" y="14">{label}{line}</text></g>"#)?;
        }
        writeln!(out, "</svg></details>")
    }

    /// An edge to the next block goes straight down. Any other bulges to the left.
    fn write_edge(&self, out: &mut String, from: usize, to: usize) -> fmt::Result {
        let ((x, y), (to_x, to_y)) = (self.corner(from), self.corner(to));
        if to == from + 1 {
            let (x, y) = (x.max(to_x) + INDENT, y + NODE_HEIGHT);
            return writeln!(out, r#"<path d="M{x} {y}V{to_y}"/>"#);
        }
        let bulge = x.min(to_x) - (MARGIN - 2).min(12 + 4 * to.abs_diff(from));
        let (y, to_y) = (y + NODE_HEIGHT * 2 / 3, to_y + NODE_HEIGHT / 3);
        let class = if to <= from { "back" } else { "forward" };
        let curve = format!("M{x} {y}C{bulge} {y} {bulge} {to_y} {to_x} {to_y}");
        writeln!(out, r#"<path class="{class}" d="{curve}"/>"#)
    }
}
