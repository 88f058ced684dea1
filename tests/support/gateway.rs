//! Stands between cdkfleet and the emulator. It records every call, and lets a test change or hold a reply.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Request, StatusCode};
use axum::response::{IntoResponse, Response};

use super::scripted::Scripted;
use super::scripted_aws::tag;
use super::{Fleet, client};

#[derive(Clone)]
pub struct Call {
    /// Such as `CreateChangeSet`. For S3 it is the HTTP method.
    pub action: String,
    pub path: String,
    pub query: String,
    pub body: Vec<u8>,
    pub headers: HeaderMap,
    pub form: HashMap<String, String>,
}

/// Gets a call and a way to pass it on. With no reply, the call is passed on as it is.
type Script = Arc<dyn Fn(&Call, &dyn Fn() -> String) -> Option<Response> + Send + Sync>;

pub struct Gateway {
    pub url: String,
    calls: Arc<Mutex<Vec<Call>>>,
    script: Arc<Mutex<Script>>,
    _server: Scripted,
}

impl Gateway {
    pub fn start(fleet: &mut Fleet, emulator: &str) -> Self {
        let (calls, script) =
            (Arc::<Mutex<Vec<Call>>>::default(), Arc::new(Mutex::<Script>::new(Arc::new(|_, _| None))));
        let (log, current, emulator) = (calls.clone(), script.clone(), emulator.to_owned());
        let server = Scripted::with_bytes(move |request, body| {
            let call = Call::of(request, body);
            log.lock().unwrap().push(call.clone());
            let script = current.lock().unwrap().clone();
            let pass_on = || forward(&emulator, request, body);
            script(&call, &|| String::from_utf8(pass_on().into_body()).unwrap())
                .unwrap_or_else(|| pass_on().map(Body::from))
        });
        fleet.env.push(("AWS_ENDPOINT_URL".to_owned(), server.url.clone()));
        Self { url: server.url.clone(), calls, script, _server: server }
    }

    pub fn script(&self, script: impl Fn(&Call, &dyn Fn() -> String) -> Option<Response> + Send + Sync + 'static) {
        *self.script.lock().unwrap() = Arc::new(script);
    }

    /// The calls since this was last asked that could change something. Whatever is not known to read counts.
    pub fn writes(&self) -> Vec<Call> {
        let is_read =
            |it: &Call| ["Describe", "List", "Get", "GET", "AssumeRole"].iter().any(|verb| it.action.starts_with(verb));
        self.calls.lock().unwrap().drain(..).filter(|it| !is_read(it)).collect()
    }

    pub fn written(&self) -> Vec<String> {
        self.writes().into_iter().map(|it| it.action).collect()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().unwrap().clone()
    }

    pub fn count(&self, action: &str) -> usize {
        self.calls.lock().unwrap().iter().filter(|it| it.action == action).count()
    }
}

impl Call {
    /// The access key, the date, the region and the service that the signature names.
    pub fn signing_scope(&self) -> Vec<&str> {
        let authorization = self.headers["authorization"].to_str().unwrap();
        authorization.split_once("Credential=").unwrap().1.split('/').take(4).collect()
    }

    fn of(request: &Parts, body: &[u8]) -> Self {
        let form: HashMap<String, String> =
            url::form_urlencoded::parse(body).into_owned().filter(|_| request.method == "POST").collect();
        let target =
            request.headers.get("x-amz-target").map(|it| it.to_str().unwrap().rsplit('.').next().unwrap().to_owned());
        let action = target.or(form.get("Action").cloned()).unwrap_or(request.method.to_string());
        Self {
            action,
            path: request.uri.path().to_owned(),
            query: request.uri.query().unwrap_or_default().to_owned(),
            body: body.to_owned(),
            headers: request.headers.clone(),
            form,
        }
    }
}

pub fn refusal(code: &str, message: &str) -> Response {
    (StatusCode::BAD_REQUEST, tag("ErrorResponse", tag("Error", tag("Code", code) + &tag("Message", message))))
        .into_response()
}

pub fn edited(reply: String, from: &str, to: &str) -> Response {
    (if reply.contains("<ErrorResponse") { StatusCode::BAD_REQUEST } else { StatusCode::OK }, reply.replace(from, to))
        .into_response()
}

pub fn answer(call: &Call, result: &str) -> Response {
    tag(&format!("{}Response", call.action), tag(&format!("{}Result", call.action), result)).into_response()
}

fn forward(emulator: &str, request: &Parts, body: &[u8]) -> Response<Vec<u8>> {
    let own = Request::builder().method(&request.method).uri(format!("{emulator}{}", request.uri));
    let headers =
        request.headers.iter().filter(|(name, _)| !["host", "expect", "content-length"].contains(&name.as_str()));
    let own = headers.fold(own, |own, (name, value)| own.header(name, value));
    let (mut parts, mut body) = client().run(own.body(body).unwrap()).unwrap().into_parts();
    parts.headers.remove("transfer-encoding");
    Response::from_parts(parts, body.read_to_vec().unwrap())
}
