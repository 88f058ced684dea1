//! Open findings over time, as the geometry of a stacked step chart.

use cdkfleet_audit::report::Severity;
use chrono::{DateTime, Duration, Utc};

use crate::store::TrendPoint;

/// Coordinates run from 0 to 100 both ways, and the page stretches them.
const SIZE: f64 = 100.0;

pub struct Chart {
    /// The outline of each severity stacked on the worse ones, in the order in which to paint them.
    pub bands: Vec<(Severity, String)>,
    pub top: i64,
    pub since: DateTime<Utc>,
    pub summary: String,
}

impl Chart {
    pub fn of(trend: &[TrendPoint], now: DateTime<Utc>) -> Option<Self> {
        let (first, last) = (trend.first()?, trend.last()?);
        let since = first.at.max(now - Duration::days(90));
        let span = (now - since).num_milliseconds().max(1) as f64;
        // The latest count gets a little width of its own, however recent it is.
        let x = |at: DateTime<Utc>| ((at - since).num_milliseconds() as f64 / span).clamp(0.0, 1.0) * SIZE * 0.96;
        let top = round_up(trend.iter().map(|point| point.findings.open()).max()?);
        let band = |depth: usize| {
            let steps = trend.iter().map(|point| {
                let stacked: i64 = point.findings.by_severity()[..=depth].iter().map(|(_, count)| count).sum();
                format!("H{:.2}V{:.2}", x(point.at), SIZE - SIZE * stacked as f64 / top as f64)
            });
            (last.findings.by_severity()[depth].0, format!("M0 {SIZE}{}H{SIZE}V{SIZE}Z", steps.collect::<String>()))
        };
        let summary = format!(
            "{} open findings on {}, and {} now",
            first.findings.open(),
            since.format("%-d %B"),
            last.findings.open()
        );
        Some(Self { bands: (0..Severity::ALL.len()).rev().map(band).collect(), top, since, summary })
    }
}

/// An even, round number above `count`, so that the axis can show its half.
fn round_up(count: i64) -> i64 {
    let step = 2 * 10_i64.pow(count.max(1).ilog10().saturating_sub(1)) * if count < 10 { 1 } else { 5 };
    (count / step + 1) * step
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Counts;

    #[test]
    fn bands_stack_and_step_where_the_count_changed() {
        let now = Utc::now();
        let point = |days_ago, critical, low| TrendPoint {
            at: now - Duration::days(days_ago),
            findings: Counts { critical, low, ..Counts::default() },
        };
        let chart = Chart::of(&[point(4, 2, 7), point(2, 0, 5)], now).unwrap();
        assert_eq!(chart.top, 10);
        assert_eq!(chart.bands[0], (Severity::Low, "M0 100H0.00V10.00H48.00V50.00H100V100Z".to_owned()));
        assert_eq!(chart.bands[3], (Severity::Critical, "M0 100H0.00V80.00H48.00V100.00H100V100Z".to_owned()));
    }
}
