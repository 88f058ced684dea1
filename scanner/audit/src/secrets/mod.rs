//! Finds secrets in JSON, and keeps them out of everything that is shown.
//!
//! More is hidden than is reported: whatever may be a secret is redacted, and only what nearly always is one is certain.

mod digest;
mod search;
mod shapes;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

pub use digest::{DigestKey, is_concealed, without_digests};
pub(crate) use search::search;

use crate::findings::fingerprint;

pub(crate) const REDACTED: &str = "[redacted]";

pub(crate) struct Secret {
    /// Where it is in the JSON text.
    pub range: Range<usize>,
    /// The keys that lead to it.
    pub path: Vec<String>,
    /// What it is, such as "a GitHub token".
    pub what: String,
    pub is_certain: bool,
}

/// `text` with each secret replaced by what `mask` makes of it. The secrets are in order and do not overlap.
pub(crate) fn replace<'a>(text: &'a str, secrets: &[Secret], mask: impl Fn(&str) -> String) -> Cow<'a, str> {
    if secrets.is_empty() {
        return text.into();
    }
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for Secret { range, .. } in secrets {
        result += &text[done..range.start];
        result += &mask(&text[range.clone()]);
        done = range.end;
    }
    (result + &text[done..]).into()
}

/// Any text, JSON or not, without its secrets.
pub fn redact(text: &str) -> String {
    replace(text, &search(text), |_| REDACTED.to_owned()).into_owned()
}

/// The text of the property `name` without its secrets. `whole` is the JSON of the properties that it is one of, where
/// a neighbour may show it to be a secret.
pub fn redact_property(name: &str, text: &str, whole: &str) -> String {
    let quoted = Value::from(text).to_string();
    let is_known = search(whole).iter().any(|it| whole[it.range.clone()] == quoted[1..quoted.len() - 1]);
    if is_known || shapes::judge_named(name, text).is_some() { REDACTED.to_owned() } else { redact(text) }
}

/// Marks the secrets of two documents, so that they can be compared first and hidden afterwards.
pub(crate) struct Seal {
    /// Made from both documents, so that neither can hold it and hide something else.
    mark: String,
}

impl Seal {
    pub fn new(left: &str, right: &str) -> Self {
        // Letters from `g` on, so that nothing takes it for an asset's hash.
        let digits = fingerprint(&[left, right]);
        Self { mark: format!("<{}>", digits.bytes().map(|it| char::from(b'g' + it % 20)).collect::<String>()) }
    }

    /// Every scalar of `value` must be a string.
    pub fn wrap(&self, value: Value) -> serde_json::Result<Value> {
        let json = value.to_string();
        match replace(&json, &search(&json), |secret| format!("{0}{secret}{0}", self.mark)) {
            Cow::Borrowed(_) => Ok(value),
            Cow::Owned(marked) => serde_json::from_str(&marked),
        }
    }

    pub fn hide(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                let parts = text.split(&self.mark).enumerate();
                *text = parts.map(|(at, part)| if at % 2 == 0 { part } else { REDACTED }).collect();
            }
            Value::Array(items) => items.iter_mut().for_each(|it| self.hide(it)),
            Value::Object(members) => members.values_mut().for_each(|it| self.hide(it)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const RANDOM: &str = "q8Zr4Tn1Vx7Lm2Kd9Hs5Wc3B";

    #[test]
    fn secrets_are_certain_and_hidden_however_they_are_written() {
        let key = format!("-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}{RANDOM}\n-----END RSA PRIVATE KEY-----");
        for value in [
            json!({"MasterUserPassword": RANDOM}),
            json!({"API_KEY": RANDOM}),
            json!([{"Value": RANDOM, "Type": "PLAINTEXT", "Name": "DB_PASSWORD"}]),
            json!({"DbPassword": {"Type": "String", "Default": RANDOM}}),
            json!({"Pin": {"NoEcho": true, "Default": RANDOM}}),
            json!({"Create": json!({"parameters": {"password": RANDOM}}).to_string()}),
            json!({"UserData": format!("#!/bin/sh\nexport DB_PASSWORD='{RANDOM}'\n")}),
            json!({"Url": format!("postgres://app:{RANDOM}@db.internal/app")}),
            json!({"Anything": format!("ghp_{RANDOM}0123456789ab")}),
            json!({"Pem": key}),
            json!({"Config": format!("db:\n  password: {RANDOM}\n")}),
            json!({"Script": format!("curl -H \"Authorization: Bearer {RANDOM}\" host")}),
            json!({"LoginProfile": {"Password": format!("#{RANDOM}!")}}),
            json!({"LoginProfile": {"Password": format!("john.{RANDOM}!")}}),
            json!({"AuthToken": format!("a!{RANDOM}#")}),
            json!({"Passwords": [RANDOM]}),
            json!({"ApiKeyName": "k", "ApiKeyValue": RANDOM}),
            json!({"DBPwd": RANDOM}),
            json!({"Name": "DB_PASSWORD", "Value": {"Fn::Join": ["", [RANDOM, "a"]]}}),
            json!({"Url": format!("postgres://app:a@{RANDOM}@db.internal/app")}),
            json!({"Command": format!("mysql --password {RANDOM} app")}),
            json!({"Pem": {"Fn::Join": ["\n", key.lines().collect::<Vec<_>>()]}}),
            json!({"ssm:account=1:parameterName=/db/password:region=eu-west-1": RANDOM}),
        ] {
            let text = format!("{value:#}");
            assert!(search(&text).iter().any(|it| it.is_certain), "{text}");
            assert!(!redact(&text).contains(RANDOM), "{text}");
        }
    }

    #[test]
    fn references_names_and_placeholders_are_not_certain() {
        for value in [
            json!({"MasterUserPassword": "{{resolve:secretsmanager:db:SecretString:password}}"}),
            json!({"MasterUserPassword": {"Ref": "Password"}}),
            json!({"ManageMasterUserPassword": true, "ROTATE_PASSWORD": "ENABLED", "OLDPWD": "/srv/app"}),
            json!({"Password": {"Fn::Join": ["", ["{{resolve:secretsmanager:", {"Ref": "S"}, ":SecretString:pw1::}}"]]}}),
            json!({"Help": "the --password option; docker login --password $TOKEN1 --password-stdin"}),
            json!({"DB_PASSWORD": "/prod/db/password", "API_KEY": "prod/payments/key-2024", "SECRET": "MySecret8FE80B51"}),
            json!({"ServiceToken": "arn:aws:lambda:eu-west-1:111111111111:function:f", "ClientToken": RANDOM}),
            json!({"Name": "DB_PASSWORD", "Type": "SECRETS_MANAGER", "Value": "database1:password"}),
            json!({"DbPassword": {"Type": "AWS::SSM::Parameter::Value<String>", "Default": "database1"}}),
            json!({"SecretString": "REPLACE_ME", "GenerateStringKey": "password"}),
            json!({"Script": "PASSWORD=$(cat /run/p); curl https://u:$PASSWORD@host/; password=os.environ['P']"}),
            json!({"DBUser": {"NoEcho": true, "Default": "dbadmin"}, "API_KEY_SECRET": "PaymentsApiKeySecretV2"}),
            json!({"Script": "proxy_pass=\"backend1\"; echo Password: at least 8 letters; password=config.db_pass2;"}),
            json!({"Docs": "AKIAIOSFODNN7EXAMPLE", "password": "password"}),
        ] {
            assert!(search(&value.to_string()).iter().all(|it| !it.is_certain), "{value}");
        }
    }

    #[test]
    fn what_may_be_a_secret_is_hidden_and_prose_is_not() {
        for name in ["DB_PASSWORD_PROD", "SECRET_KEY_BASE", "DBPASS", "PASS", "ENCRYPTION_KEY", "STRIPE_KEY"] {
            for text in
                [json!({name: RANDOM}).to_string(), format!("export {name}={RANDOM}"), format!("# {name}: {RANDOM}")]
            {
                assert!(!redact(&text).contains(RANDOM), "{text}");
            }
        }
        for text in [r#"{"PARTITION_KEY": "id", "SECRET_NAME": "prod/db"}"#, "invalid token: expired, sign in again"] {
            assert_eq!(redact(text), text);
        }
    }

    proptest::proptest! {
        #[test]
        fn marking_keeps_json_whole(parts in proptest::collection::vec("password|PASSWORD=|[\"':@\\\\\né]|a://b|x1y2z3|-----BEGIN PRIVATE KEY-----", 0..12)) {
            let (seal, text) = (Seal::new("", ""), parts.concat());
            seal.hide(&mut seal.wrap(json!({"a": text, "password": [text], &text: "b"})).unwrap());
            redact(&text);
        }
    }
}
