//! Charts, as SVG whose lengths are percentages, so that they fit any width and their text keeps its size.

use maud::{Markup, html};

use super::parts::Tone;
use crate::{Interval, Period, words};

/// What a chart shows of each interval.
pub type Series = (Tone, &'static str, fn(&Interval) -> u64);

/// One bar in parts, on a scale of `whole`, over a legend that gives each part's number.
pub fn bar(parts: &[(Tone, &str, u64)], whole: u64) -> Markup {
    let parts: Vec<_> = parts.iter().filter(|(.., count)| *count > 0).collect();
    let starts = parts.iter().scan(0, |sum, (.., count)| Some(std::mem::replace(sum, *sum + count)));
    html! {
        svg.bar aria-hidden="true" {
            @for ((tone, _, count), start) in parts.iter().zip(starts) {
                rect.(tone) x=(percent(start, whole)) width=(percent(*count, whole)) height="100%" {}
            }
        }
        ul.legend { @for (tone, name, count) in &parts { li.(tone) { (words::number(*count)) " " (name) } } }
    }
}

/// Columns over time, with each of `series` side by side.
pub fn columns(intervals: &[Interval], period: Period, series: &[Series]) -> Markup {
    let top =
        ceiling(intervals.iter().flat_map(|it| series.iter().map(move |(.., count)| count(it))).max().unwrap_or(0));
    let total = |count: fn(&Interval) -> u64| words::number(intervals.iter().map(count).sum());
    // Each interval is cut into slots: four for each column, and one on either side.
    let slots = series.len() as u64 * 4 + 2;
    let width = intervals.len() as u64 * slots;
    let (format, every) = match period {
        Period::Day => ("%R", 6),
        Period::Week => ("%a", 4),
        Period::Month => ("%-d %b", 6),
    };
    let is_tick = |it: &Interval| (it.since.as_second() / it.until.duration_since(it.since).as_secs()) % every == 0;
    html! {
        ul.legend { @for (tone, name, count) in series { li.(tone) { (total(*count)) " " (name) } } }
        .chart aria-hidden="true" {
            ol { @for mark in [top, top / 2, 0] { li { (words::number(mark)) } } }
            svg {
                @for y in ["0%", "50%", "100%"] { line x2="100%" y1=(y) y2=(y) {} }
                @for (interval, index) in intervals.iter().zip(0..) {
                    @for ((tone, name, count), place) in series.iter().zip(0..) {
                        // However small beside the tallest, a column that is not empty can be seen.
                        @let height = if count(interval) == 0 { 0 } else { count(interval).max(top / 80) };
                        rect.(tone) rx="2" x=(percent(index * slots + 1 + place * 4, width)) width=(percent(4, width))
                            y=(percent(top - height, top)) height=(percent(height, top)) {
                            title { (words::number(count(interval))) " " (name) ", from " (interval.since.strftime("%-d %b %R")) }
                        }
                    }
                    @if is_tick(interval) {
                        text x=(percent(index * slots + slots / 2, width)) y="100%" dy="18" { (interval.since.strftime(format)) }
                    }
                }
            }
        }
    }
}

/// The first round, even number that is at least `tallest`.
fn ceiling(tallest: u64) -> u64 {
    let unit = 10_u64.pow(tallest.max(1).ilog10());
    let step = if unit == 1 { 2 } else { unit };
    tallest.max(1).next_multiple_of(step)
}

fn percent(part: u64, whole: u64) -> String {
    let hundredths = part * 10_000 / whole.max(1);
    format!("{}.{:02}%", hundredths / 100, hundredths % 100)
}
