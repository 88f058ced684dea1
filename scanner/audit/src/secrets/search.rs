//! Walks JSON for secrets, entering only the values that hold a clue.

use serde::Deserialize;

use super::{Secret, shapes};
use crate::document::{Object, Span};
use crate::limits;

/// The secrets in `text`, in order and without overlaps. What is not JSON is searched as plain text.
pub(crate) fn search(text: &str) -> Vec<Secret> {
    let mut walk = Walk { text, clues: shapes::clues(text), path: Vec::new(), depth: 0, found: Vec::new() };
    walk.value(text.trim(), None);
    walk.found.sort_by_key(|it| (it.range.start, std::cmp::Reverse(it.range.end)));
    walk.found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            if next.is_certain && !kept.is_certain {
                (kept.is_certain, kept.what) = (true, std::mem::take(&mut next.what));
            }
        }
        overlaps
    });
    walk.found
}

struct Walk<'a> {
    text: &'a str,
    clues: Vec<usize>,
    path: Vec<String>,
    depth: usize,
    found: Vec<Secret>,
}

/// What the surroundings of a value say about it.
#[derive(Clone, Copy)]
struct Label<'a> {
    name: &'a str,
    /// The name to judge by, which differs for a parameter that is marked `NoEcho`.
    judged_as: &'a str,
}

impl<'a> Walk<'a> {
    fn value(&mut self, json: &'a str, label: Option<Label<'_>>) {
        let start = self.offset(json);
        let next_clue = self.clues.get(self.clues.partition_point(|&at| at < start));
        let has_clue = next_clue.is_some_and(|&at| at < start + json.len());
        if !has_clue && label.is_none() {
            return;
        }
        self.depth += 1;
        if let Some(members) = self.parse(json, '{') {
            self.object(&members, label);
        } else if let Some(items) = self.parse::<Vec<Span>>(json, '[') {
            self.array(&items.into_iter().map(|it| self.slice(it)).collect::<Vec<_>>(), label);
        } else {
            let content = unquoted(json);
            let is_literal = content.len() < json.len() || json.bytes().all(|it| it.is_ascii_digit());
            if let Some(label) = label.filter(|_| is_literal)
                && let Some(is_certain) = shapes::judge_named(label.judged_as, content)
            {
                self.add(content, format!("the value of `{}`", label.name), is_certain);
            }
            for (range, what, is_certain) in if has_clue { shapes::within(content) } else { Vec::new() } {
                self.add(&content[range], what, is_certain);
            }
        }
        self.depth -= 1;
    }

    fn object(&mut self, members: &Object<Span>, outer: Option<Label<'_>>) {
        let whole = self.text;
        let text =
            |keys: &[&str]| keys.iter().find_map(|&key| Some(unquoted(&whole[members.get(key)?.range_in(whole)?])));
        // With one of these types, the value only says where the secret is kept.
        let is_pointer = text(&["Type", "type"]).is_some_and(|it| {
            ["SECRETS_MANAGER", "PARAMETER_STORE"].contains(&it) || it.starts_with("AWS::SSM::Parameter::")
        });
        let own_name = self.path.last().cloned().unwrap_or_default();
        let is_unechoed = text(&["NoEcho"]) == Some("true");
        let unechoed = is_unechoed.then(|| Label { name: &own_name, judged_as: shapes::unechoed_as(&own_name) });
        let paired =
            text(&["Name", "name", "Key", "key", "ParameterKey", "HeaderName", "OptionName"]).and_then(Label::of);
        for (key, &span) in members {
            let label = match &**key {
                "Value" | "value" | "ParameterValue" | "HeaderValue" | "Default" => {
                    paired.or(unechoed).or(outer).filter(|_| !is_pointer)
                }
                "Fn::Base64" | "Fn::Sub" | "Fn::If" => outer,
                // With a function among its parts, a join spells out where a secret is kept.
                "Fn::Join" => outer.filter(|_| !self.slice(span).contains('{')),
                name => Label::of(name),
            };
            self.path.push(key.value.clone());
            self.value(self.slice(span), label);
            self.path.pop();
        }
    }

    fn array(&mut self, items: &[&'a str], label: Option<Label<'_>>) {
        let (is_choice, mut is_in_key) = (self.path.last().is_some_and(|it| it == "Fn::If"), false);
        for (at, &item) in items.iter().enumerate() {
            // A private key may be joined from its lines.
            if item.starts_with('"') && item.trim_end_matches(['"', '\\', 'n']).ends_with("PRIVATE KEY-----") {
                is_in_key = !item.contains("-----END");
            } else if is_in_key && item.starts_with('"') && item.len() > 2 {
                self.add(unquoted(item), "a private key".to_owned(), item.len() > 40);
            }
            self.value(item, label.filter(|_| !(is_choice && at == 0)));
        }
    }

    fn parse<T: Deserialize<'a>>(&self, json: &'a str, opener: char) -> Option<T> {
        (json.starts_with(opener) && self.depth <= limits::DEPTH).then(|| serde_json::from_str(json).ok())?
    }

    fn slice(&self, span: Span) -> &'a str {
        &self.text[span.range_in(self.text).unwrap_or_default()]
    }

    fn offset(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    fn add(&mut self, secret: &str, what: String, is_certain: bool) {
        let start = self.offset(secret);
        self.found.push(Secret { range: start..start + secret.len(), path: self.path.clone(), what, is_certain });
    }
}

impl<'a> Label<'a> {
    fn of(name: &'a str) -> Option<Self> {
        shapes::is_secret_name(name).then_some(Self { name, judged_as: name })
    }
}

fn unquoted(json: &str) -> &str {
    json.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(json)
}
