//! What a secret looks like, by its own shape or by the name that it is given.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

macro_rules! pattern {
    ($name:ident = $text:expr) => {
        static $name: LazyLock<Regex> = LazyLock::new(|| Regex::new($text).expect("a valid pattern"));
    };
}

const ON_COMMAND_LINE: &str = "a password on a command line";
/// Each has the secret as its only group. None crosses half of a JSON escape.
const SHAPES: [(&str, &str); 9] = [
    ("an AWS access key", r"(AKIA[A-Z2-7]{16})(?-u:\b)"),
    ("a GitHub token", r"(gh[pousr]_[A-Za-z0-9]{36,}|github_pat_[A-Za-z0-9_]{40,})"),
    ("a GitLab token", r"(glpat-[A-Za-z0-9_-]{20,})"),
    ("a Slack token", r"(xox[abpr]-[0-9]{8,}-[A-Za-z0-9-]{16,})"),
    ("a Slack webhook", r"hooks\.slack\.com/services/T[A-Z0-9]+/B[A-Z0-9]+/([A-Za-z0-9]{24})"),
    ("a Stripe key", r"([sr]k_live_[A-Za-z0-9]{20,})"),
    ("a private key", r#"PRIVATE KEY-----((?:\\+[nr]|\s)*[A-Za-z0-9+/][^"]{40,}?)-----END"#),
    ("a password in a URL", r#"://[^\s"'\\/:@]*:([^\s"'\\/]+)@"#),
    (ON_COMMAND_LINE, r#"--password +(?:\\*["'])?([^\s"'\\-][^\s"'\\]*)"#),
];
const NAME_ENDINGS: &str = "passwords?|passwd|passphrase|[_-]pass|[a-z_-]pwd|secret|secretstring|token|authorization|\
                            (?:api|access|private|secret|license)[_-]?key|apikeyvalue";

// Plain words in their usual cases, which can be searched for many bytes at a time. One of under 4 bytes halves the speed.
pattern!(
    CLUE = concat!(
        r"(?:asswords?|ASSWORDS?|asswd|ASSWD|assphrase|ASSPHRASE|_pass|-pass|_PWD|_pwd|Pwd|ecret|ECRET|ecretString|oken|OKEN|",
        r#"uthorization|[iste]Key|_KEY|_key|-key|-Key|IKey|IKEY|ikey|iKeyValue|PASS)[\\"'=:]|"#,
        r#"(?:SSWORD|ECRET|TOKEN)_[A-Z0-9_]+[\\"'=:]|"#,
        r#"NoEcho|--password |AKIA|gh[pousr]_|github_pat_|glpat-|xox[abpr]|slack\.com|k_live_|PRIVATE KEY"#
    )
);
pattern!(URL_WITH_USER = r#"://[^\s"/@]*@"#);
pattern!(SHAPE = &SHAPES.map(|it| it.1).join("|"));
pattern!(SECRET_NAME = &format!(r"(?i-u)(?:{NAME_ENDINGS})(?::region=[a-z0-9-]+)?$"));
// Variables that hold a secret less often. Their values are hidden if they look like one, and are never reported.
const LOOSE_NAMES: &str = "(?:PASSWORD|SECRET|TOKEN)_[A-Z0-9_]{1,40}|PASS|_KEY";
pattern!(LOOSE_NAME = &format!("(?:{LOOSE_NAMES})$"));
pattern!(USER_NAME = r"(?i-u)(?:user|name|login|account|mail|host)$");
pattern!(PASSWORD_NAME = r"(?i-u)(?:passwords?|passwd|passphrase|[_-]pass|[a-z_-]pwd)(?::region=[a-z0-9-]+)?$");
pattern!(
    HARMLESS_NAME = r"(?i-u:(?:service|client|request|idempotency|creation|change|next|validation|verification|dkim|public|task)[_-]?token)$|(?:proxy|cgi|wsgi|grpc)_pass$"
);
// `NAME=value` in a script, `"name": "value"` in JSON that is itself in a string, and `name: value` in YAML or a header.
pattern!(
    ASSIGNMENT = &format!(
        r#"((?i-u:[a-z0-9_-]{{0,40}})(?:(?i-u:{NAME_ENDINGS})|{LOOSE_NAMES}))(?:(?:=|\\*["']?\s*[:=]\s*)\\*["']([^"'\\\n]+)|=([^\s"'\\;&]+)|: +(?:Bearer |Basic )?([^\s"'\\]+))"#
    )
);
pattern!(REFERENCE = r"^(?:$|arn:|(?i-u:true|false|null|none)$|\$\{[^}]*\}$)|\{\{resolve:");
pattern!(
    STAND_IN = r#"(?x) ^[/$<%\{\[*] | ^\#(?:\{|.*\#$) | \$\{ | \{\{ | \s | ^[[:word:].-]+(?:/[[:word:].-]+)+$ | ^[A-Za-z_]+\.[A-Za-z_][[:word:].]*(?:$|[(\[),;]) | ^[A-Za-z_]+[(\[] | :// |
        (?i-u: change[_-]?(?:me|it|this) | replace | placeholder | example | dummy | your | todo | xxxx | redacted | unset | not[_-]?set ) |
        (?i-u: ^[a-z_-]*(?:pass|secret|token|key)[a-z_-]*$ ) |
        (?i-u: ^(?:enabled?|disabled?|required|optional|always|allowed|denied|active|inactive|auto(?:matic)?|generated?)$ )"#
);
pattern!(
    RANDOM = r"^(?:Bearer |Basic )?(?:[A-Za-z0-9+/=_.-]*[A-Za-z0-9]{16}[A-Za-z0-9+/=_.-]*|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})$"
);
// What follows a name that may be given a literal.
pattern!(GIVEN_A_VALUE = r#"(?-u)^(?::region=|: +[!-~]|["']?\s*[:=]\s*[\\"'0-9\[{])"#);
// A logical id, or words with a version.
pattern!(WORDS = r"^(?:[A-Z]+[a-z]+)+[0-9A-F]{8}(?:$|-)|^(?:[A-Z][a-z]{2,}){3,}[A-Z]?[0-9]{1,4}$");

/// Where in `text` there may be a secret, or the name of one.
pub fn clues(text: &str) -> Vec<usize> {
    let words = CLUE.find_iter(text).filter(|it| !is_idle(text, it.range()));
    let mut starts: Vec<usize> = words.chain(URL_WITH_USER.find_iter(text)).map(|it| it.start()).collect();
    starts.sort_unstable();
    starts
}

/// Whether a clue that ends a name is known to lead nowhere, as in `objectKey`, an action or an ARN.
fn is_idle(text: &str, clue: Range<usize>) -> bool {
    let Some(through_name) = text[..clue.end].strip_suffix(['"', '\'', ':']) else { return false };
    let (after, name) = (
        &text[through_name.len()..],
        &through_name[through_name.ceil_char_boundary(through_name.len().saturating_sub(200))..],
    );
    let is_paired = || {
        let key = name.rsplit_once('"').and_then(|it| it.0.trim_end().strip_suffix(':')?.trim_end().strip_suffix('"'));
        after.starts_with('"') && key.is_some_and(|it| it.ends_with("ame") || it.ends_with("ey"))
    };
    let is_resolved = after.strip_prefix("\":").is_some_and(|it| it.trim_start().starts_with("\"{{resolve:"));
    let is_generated = name.ends_with("\"GenerateSecretString");
    is_resolved || is_generated || !(GIVEN_A_VALUE.is_match(after) || is_paired()) || !is_secret_name(name)
}

pub fn is_secret_name(name: &str) -> bool {
    (SECRET_NAME.is_match(name) || LOOSE_NAME.is_match(name)) && !HARMLESS_NAME.is_match(name)
}

/// The name by which to judge a `NoEcho` parameter. User names are often marked so, and only a random one is a secret.
pub fn unechoed_as(name: &str) -> &'static str {
    if USER_NAME.is_match(name) { "token" } else { "password" }
}

/// None if `value` need not be hidden, and otherwise whether it is certainly a secret.
pub fn judge_named(name: &str, value: &str) -> Option<bool> {
    if !is_secret_name(name) || REFERENCE.is_match(value) {
        return None;
    }
    // These properties of CloudFormation's take nothing but the password itself.
    let is_property = ["MasterUserPassword", "MasterPassword", "AdminPassword"].contains(&name);
    let is_free_text = PASSWORD_NAME.is_match(name) || ["SecretString", "AuthToken"].contains(&name);
    let has_both = value.contains(|it: char| it.is_ascii_digit()) && value.contains(char::is_alphabetic);
    let is_random = has_both && RANDOM.is_match(value) && !WORDS.is_match(value) && !value.contains("EXAMPLE");
    if !SECRET_NAME.is_match(name) {
        return (is_random || (name.contains("PASS") && value.len() >= 6 && !STAND_IN.is_match(value)))
            .then_some(false);
    }
    Some(
        is_random
            || (is_property && !value.contains("${"))
            || (is_free_text && value.len() >= 6 && !STAND_IN.is_match(value)),
    )
}

/// The secrets inside a longer text: where each is, what it is, and whether that is certain. They may overlap.
pub fn within(text: &str) -> Vec<(Range<usize>, String, bool)> {
    let shaped = SHAPE.captures_iter(text).filter_map(|groups| {
        let (at, secret) = groups.iter().skip(1).enumerate().find_map(|(at, it)| Some((at, it?)))?;
        let (what, value) = (SHAPES[at].0, secret.as_str());
        let is_certain = if what.contains("password") {
            // In help text, a plain word follows the flag.
            judge_named("password", value)? && (what != ON_COMMAND_LINE || value.contains(char::is_numeric))
        } else {
            !value.contains("EXAMPLE") && !value.contains("XXXXXX")
        };
        Some((secret.range(), what.to_owned(), is_certain))
    });
    let assigned = ASSIGNMENT.captures_iter(text).filter_map(|groups| {
        let (name, value) = (groups.get(1)?, groups.get(2).or(groups.get(3)).or(groups.get(4))?);
        // After a line break in JSON, the name starts with the `n` of `\n`.
        let name = &name.as_str()[usize::from(text[..name.start()].ends_with('\\'))..];
        if groups.get(4).is_some() {
            // After a colon there may be prose, so a plain word is left, and only what looks random is reported.
            let is_word = value.as_str().trim_end_matches([',', '.', ';']).chars().all(char::is_alphabetic);
            let is_certain = judge_named(name, value.as_str()).filter(|_| !is_word || value.len() > 15)?;
            return Some((
                value.range(),
                format!("the value of `{name}`"),
                is_certain && judge_named("token", value.as_str())?,
            ));
        }
        // In code, a bare word after `=` is a variable.
        let may_be_variable =
            groups.get(3).is_some() && name.contains(char::is_lowercase) && !value.as_str().contains(char::is_numeric);
        Some((value.range(), format!("the value of `{name}`"), judge_named(name, value.as_str())? && !may_be_variable))
    });
    shaped.chain(assigned).collect()
}
