//! Reports for code-scanning tools, in SARIF 2.1.0.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Finding, Report, Severity};
use crate::rules::{self, Rule};

const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn write_sarif(report: &Report, mut out: impl Write) -> io::Result<()> {
    let notifications = report.unchecked.iter().map(|it| {
        json!({
            "level": "warning",
            "message": {"text": format!("Not checked: {}", it.reason)},
            "locations": [location(&it.repo, &it.path, None)],
        })
    });
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "cdkfleet",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules::ALL.iter().map(|rule| descriptor(rule)).collect::<Vec<_>>(),
            }},
            "invocations": [{"executionSuccessful": true, "toolExecutionNotifications": notifications.collect::<Vec<_>>()}],
            "results": report.findings.iter().map(result).collect::<Vec<_>>(),
        }],
    });
    serde_json::to_writer_pretty(&mut out, &log)?;
    writeln!(out)
}

/// SARIF's level, and a score in the band that GitHub shows under the same name.
fn grade(severity: Severity) -> (&'static str, &'static str) {
    match severity {
        Severity::Critical => ("error", "9.5"),
        Severity::High => ("error", "8.0"),
        Severity::Medium => ("warning", "5.5"),
        Severity::Low => ("note", "2.0"),
    }
}

fn descriptor(rule: &Rule) -> Value {
    let (level, score) = grade(rule.severity);
    json!({
        "id": rule.id,
        "shortDescription": {"text": rule.summary()},
        "fullDescription": {"text": rule.summary()},
        "help": {"text": rule.text, "markdown": rule.text},
        "defaultConfiguration": {"level": level},
        "properties": {"security-severity": score, "gate": rule.gate, "tags": ["security"]},
    })
}

fn result(finding: &Finding) -> Value {
    // In a SARIF message, `[text](target)` is a link.
    let text = format!("{}. {}", finding.message, finding.help).replace("](", "] (");
    json!({
        "ruleId": finding.rule,
        "level": grade(finding.severity).0,
        "message": {"text": text},
        "locations": [location(&finding.repo, &finding.file, finding.line)],
        "partialFingerprints": {"cdkfleet/v1": finding.fingerprint},
        "properties": {"repo": finding.repo, "stack": finding.stack, "severity": finding.severity, "gate": finding.gate},
    })
}

fn location(repo: &str, file: &str, line: Option<u32>) -> Value {
    json!({"physicalLocation": {
        "artifactLocation": {"uri": utf8_percent_encode(file, ESCAPED_IN_PATHS).to_string(), "uriBaseId": repo},
        "region": {"startLine": line.unwrap_or(1)},
    }})
}
