//! Compile time against shader size, on logarithmic axes.

use std::ops::Range;

use anyhow::{Result, ensure};
use plotters::prelude::*;

use super::compare::Pair;
use super::compiler::Figures;

const SIZE: (u32, u32) = (720, 440);
const COLOURS: [RGBColor; 2] = [RGBColor(0xd9, 0x5f, 0x02), RGBColor(0x1f, 0x6f, 0xb4)];

/// The whole powers of ten around `values`.
fn decades(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (least, most) = values.fold((f64::MAX, f64::MIN), |(least, most), value| {
        (value.min(least), value.max(most))
    });
    10f64.powf(least.log10().floor())..10f64.powf(most.log10().floor() + 1.0)
}

/// An SVG picture with two dots for each shader, both at the size of the baseline's code.
pub(super) fn compile_times(pairs: &[Pair], target: &str, baseline: &str) -> Result<String> {
    let points = |side: fn(&Pair) -> &Figures| -> Vec<(f64, f64)> {
        let point = |pair: &Pair| {
            Some((
                *pair.theirs.get("instructions")?,
                *side(pair).get("compile_ms")?,
            ))
        };
        pairs
            .iter()
            .filter_map(point)
            .filter(|&(size, time)| size > 0.0 && time > 0.0)
            .collect()
    };
    let series = [
        (baseline, points(|pair| &pair.theirs)),
        ("lanec", points(|pair| &pair.ours)),
    ];
    let all = || series.iter().flat_map(|(_, points)| points);
    ensure!(
        all().next().is_some(),
        "there are no instruction counts to plot"
    );

    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        area.fill(&WHITE)?;
        let (sizes, times) = (
            decades(all().map(|point| point.0)),
            decades(all().map(|point| point.1)),
        );
        let mut chart = ChartBuilder::on(&area)
            .caption(format!("Compile time for {target}"), ("sans-serif", 20))
            .margin(24)
            .x_label_area_size(44)
            .y_label_area_size(60)
            .build_cartesian_2d(sizes.log_scale(), times.log_scale())?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .label_style(("sans-serif", 15))
            .x_label_formatter(&f64::to_string)
            .y_label_formatter(&f64::to_string)
            .x_desc(format!("instructions from {baseline}"))
            .y_desc("milliseconds")
            .draw()?;
        for ((name, points), colour) in series.iter().zip(COLOURS) {
            let style = colour.mix(0.6).filled();
            let dots = points.iter().map(|&point| Circle::new(point, 3, style));
            chart
                .draw_series(dots)?
                .label(*name)
                .legend(move |(x, y)| Circle::new((x + 10, y), 4, style));
        }
        let mut legend = chart.configure_series_labels();
        legend
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(("sans-serif", 15))
            .draw()?;
        area.present()?;
    }
    Ok(svg)
}
