//! An explanation as one page that needs no other file.
//!
//! Text from the shader reaches the page only through [`Text`], and only as the content of an
//! element. Attributes hold numbers. Elements with one `data-line` light up together.

use std::fmt::{self, Display, Write};

use super::Explanation;
use crate::place::Place;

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

impl Explanation<'_> {
    pub(crate) fn write_html(&self, out: &mut String) -> fmt::Result {
        let (title, summary) = (Text(&self.title), Text(&self.summary));
        let (style, script) = (include_str!("page.css"), include_str!("page.js"));
        writeln!(
            out,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">"
        )?;
        writeln!(
            out,
            "<meta name=\"viewport\" content=\"width=device-width\">"
        )?;
        writeln!(out, "<title>{title}</title>\n<style>\n{style}</style>")?;
        writeln!(out, "<header><h1>{title}</h1><p>{summary}</p>")?;
        self.write_plot(out)?;
        writeln!(out, "</header>\n<main>\n<section id=\"source\">")?;
        self.write_sources(out)?;
        writeln!(out, "</section>\n<section id=\"code\">")?;
        self.write_rows(out)?;
        writeln!(out, "</section>\n<section id=\"notes\">")?;
        self.write_notes(out)?;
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

    fn write_notes(&self, out: &mut String) -> fmt::Result {
        let quote = |place: Option<Place>| {
            Text(place.map_or(String::new(), |place| self.sources.quote(place)))
        };
        if !self.occupancy.is_empty() {
            writeln!(out, "<h2>Occupancy</h2><p>{}</p>", self.occupancy.join(" "))?;
        }
        for (index, file) in self.pressures.iter().enumerate().rev() {
            let link = Link(file.row.and_then(|row| self.rows[row].place), file.row);
            let open = if index + 1 == self.pressures.len() {
                " open"
            } else {
                ""
            };
            writeln!(
                out,
                "<details{open}><summary>Live {}: {} at the peak</summary><ul>",
                file.name, file.peak
            )?;
            writeln!(out, "<li{link}>Show the peak</li>")?;
            for origin in &file.origins {
                let (link, values) = (
                    Link(origin.place, origin.row),
                    Text(origin.describe(&self.rows)),
                );
                let (units, line) = (origin.units, quote(origin.place));
                writeln!(
                    out,
                    "<li{link}><b class=\"file{index}\">{units}</b> <code>{line}</code><small>{values}</small></li>"
                )?;
            }
            writeln!(out, "</ul></details>")?;
        }
        writeln!(
            out,
            "<details open><summary>Branches: {}</summary><ul>",
            self.branch_totals()
        )?;
        for branch in &self.branches {
            let because = Text(branch.because(&self.sources).unwrap_or_default());
            let class = if branch.reason.is_some() {
                "divergent"
            } else {
                "uniform"
            };
            let (link, title, line) = (
                Link(branch.place, None),
                branch.title(),
                quote(branch.place),
            );
            writeln!(
                out,
                "<li{link}><b class=\"{class}\">{title}</b> <code>{line}</code><small>{because}</small></li>"
            )?;
        }
        writeln!(out, "</ul></details>")
    }

    /// Blocks go down the page in their order, indented by their nesting, with edges on the left.
    fn write_graph(&self, out: &mut String) -> fmt::Result {
        let corner = |index: usize| {
            (
                MARGIN + INDENT * self.nodes[index].depth.min(DEEPEST),
                NODE_PITCH * index + 2,
            )
        };
        let width = (0..self.nodes.len())
            .map(|index| corner(index).0)
            .max()
            .unwrap_or(0)
            + NODE_WIDTH
            + 2;
        let height = NODE_PITCH * self.nodes.len();
        writeln!(
            out,
            "<details open><summary>Control flow of the optimised IR</summary>"
        )?;
        writeln!(
            out,
            "<svg id=\"graph\" width=\"{width}\" height=\"{height}\">"
        )?;
        writeln!(
            out,
            "<marker id=\"tip\" viewBox=\"0 0 6 6\" refX=\"6\" refY=\"3\" markerWidth=\"6\" markerHeight=\"6\" orient=\"auto\"><polygon points=\"0,0 6,3 0,6\"/></marker>"
        )?;
        for (index, node) in self.nodes.iter().enumerate() {
            let (x, y) = corner(index);
            for &to in &node.successors {
                let (to_x, to_y) = corner(to);
                if to == index + 1 {
                    writeln!(
                        out,
                        "<path d=\"M{} {}V{to_y}\"/>",
                        x.max(to_x) + INDENT,
                        y + NODE_HEIGHT
                    )?;
                    continue;
                }
                let bulge = x.min(to_x) - (MARGIN - 2).min(12 + 4 * to.abs_diff(index));
                let (from_y, to_y) = (y + NODE_HEIGHT * 2 / 3, to_y + NODE_HEIGHT / 3);
                let class = if to <= index { "back" } else { "forward" };
                writeln!(
                    out,
                    "<path class=\"{class}\" d=\"M{x} {from_y}C{bulge} {from_y} {bulge} {to_y} {to_x} {to_y}\"/>"
                )?;
            }
            let line = node
                .place
                .map_or(String::new(), |place| format!(", line {}", place.line));
            let class = if node.divergent {
                "divergent"
            } else {
                "uniform"
            };
            write!(
                out,
                "<g class=\"{class}\"{} transform=\"translate({x} {y})\">",
                Link(node.place, None)
            )?;
            write!(
                out,
                "<rect width=\"{NODE_WIDTH}\" height=\"{NODE_HEIGHT}\" rx=\"4\"/>"
            )?;
            writeln!(
                out,
                "<text x=\"6\" y=\"14\">{}{line}</text></g>",
                node.label
            )?;
        }
        writeln!(out, "</svg></details>")
    }
}
