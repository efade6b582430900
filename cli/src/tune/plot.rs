//! The trade-off between delay and split bursts, as an SVG with a panel for each mode.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::sweep::Comparison;
use super::trial::{Trial, Wait};

const FONT: &str = "sans-serif";
const INK: RGBColor = RGBColor(0x22, 0x22, 0x22);
const GRID: RGBColor = RGBColor(0xe6, 0xe6, 0xe6);

pub fn svg(comparisons: &[Comparison]) -> Result<String> {
    let mut svg = String::new();
    {
        let page = SVGBackend::with_string(&mut svg, (960, 420)).into_drawing_area();
        page.fill(&WHITE)?;
        let trials = comparisons.iter().flat_map(|comparison| &comparison.trials);
        let most_split = trials.map(|trial| point(trial).1).fold(1.0, f64::max);
        let panels = page.split_evenly((1, comparisons.len()));
        for (area, comparison) in panels.iter().zip(comparisons) {
            panel(area, comparison, most_split)?;
        }
        page.present()?;
    }
    Ok(svg)
}

fn panel(area: &DrawingArea<SVGBackend, Shift>, comparison: &Comparison, most_split: f64) -> Result<()> {
    let marked = [&comparison.baseline, &comparison.recommended];
    let points = || comparison.trials.iter().chain(marked).map(point);
    let slowest = points().map(|(delay, _)| delay).fold(1.0, f64::max);

    let mut chart = ChartBuilder::on(area)
        .caption(comparison.title(), (FONT, 19))
        .margin(16)
        .x_label_area_size(44)
        .y_label_area_size(52)
        .build_cartesian_2d(0.0..slowest * 1.05, 0.0..most_split * 1.08)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(GRID)
        .label_style((FONT, 15))
        .x_desc(format!("mean delay to the {} (s)", comparison.answer()))
        .y_desc("bursts split (%)")
        .x_label_formatter(&|seconds| format!("{seconds}"))
        .y_label_formatter(&|percent| format!("{percent}"))
        .draw()?;

    for wait in Wait::ALL {
        let stroke = stroke(wait);
        let curve = comparison.trials.iter().filter(|trial| trial.wait == wait);
        chart
            .draw_series(LineSeries::new(curve.map(point), stroke.filled()).point_size(3))?
            .label(wait.name())
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], stroke));
    }
    let ring = INK.stroke_width(2);
    chart
        .draw_series([Cross::new(point(&comparison.baseline), 5, ring)])?
        .label("plain 5 s wait")
        .legend(move |(x, y)| Cross::new((x + 9, y), 5, ring));
    chart
        .draw_series([Circle::new(point(&comparison.recommended), 6, ring)])?
        .label("recommended")
        .legend(move |(x, y)| Circle::new((x + 9, y), 6, ring));

    // The legend goes where the curves are not: they either fall to zero or stay well above it.
    let falls = points().any(|(_, split)| split < most_split * 0.2);
    let corner = if falls { SeriesLabelPosition::UpperRight } else { SeriesLabelPosition::LowerLeft };
    chart
        .configure_series_labels()
        .position(corner)
        .label_font((FONT, 15))
        .background_style(WHITE.mix(0.85))
        .draw()?;
    Ok(())
}

fn point(trial: &Trial) -> (f64, f64) {
    (trial.score.mean_delay_ms / 1000.0, trial.score.bursts_split * 100.0)
}

/// Colours are from the Okabe-Ito palette, which colour-blind readers can tell apart.
/// The fixed wait is drawn wider, since the growing one often lies on top of it.
fn stroke(wait: Wait) -> ShapeStyle {
    match wait {
        Wait::Fixed => RGBColor(0xe6, 0x9f, 0x00).stroke_width(6),
        Wait::Growing => RGBColor(0x00, 0x9e, 0x73).stroke_width(2),
        Wait::Adaptive => RGBColor(0x00, 0x72, 0xb2).stroke_width(3),
    }
}
