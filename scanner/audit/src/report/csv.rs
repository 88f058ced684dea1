//! Reports for spreadsheets.

use std::io::{self, Write};

use super::Report;

/// Writes the findings or, with `resources`, the inventory: a CSV file holds one table.
pub fn write_csv(report: &Report, resources: bool, out: impl Write) -> io::Result<()> {
    let mut writer = ::csv::Writer::from_writer(out);
    let mut row = |cells: &[&str]| writer.write_record(cells.iter().map(|cell| as_text(cell)));
    if resources {
        row(&["repo", "file", "stack", "logical_id", "type"])?;
        for it in &report.resources {
            row(&[&it.repo, &it.file, &it.stack, &it.logical_id, &it.kind])?;
        }
    } else {
        row(&["repo", "file", "line", "stack", "rule", "severity", "gate", "message", "help", "fingerprint"])?;
        for it in &report.findings {
            let line = it.line.map(|line| line.to_string()).unwrap_or_default();
            let (stack, severity, gate) = (it.stack.as_deref().unwrap_or_default(), it.severity.word(), it.gate.word());
            row(&[&it.repo, &it.file, &line, stack, &it.rule, severity, gate, &it.message, &it.help, &it.fingerprint])?;
        }
    }
    writer.flush()
}

/// A spreadsheet would run a cell that starts like a formula.
fn as_text(cell: &str) -> String {
    let cell = super::printable(cell);
    if cell.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{cell}") } else { cell }
}
