//! /api/v1, and its OpenAPI document. Adding a route here documents it.

use std::collections::BTreeMap;

use axum::extract::{Path, State};
use axum::routing::{MethodRouter, get};
use axum::{Json, Router};
use cdkfleet_audit::report::{Excerpt, Gate, Severity};
use cdkfleet_audit::rules;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use utoipa::ToSchema;
use utoipa::openapi::{RefOr, Schema};

use super::error::{Error, Result};
use crate::store::paging::{DEFAULT_LIMIT, List, MAX_LIMIT, Page, Params};
use crate::store::rows::{FindingEvent, RecordedFinding};
use crate::store::{Overview, Store, lists};

const PREFIX: &str = "/api/v1";

#[derive(Serialize, ToSchema)]
pub struct FindingDetail {
    #[serde(flatten)]
    pub recorded: RecordedFinding,
    pub evidence: Option<Excerpt>,
    /// Newest first.
    pub history: Vec<FindingEvent>,
}

#[derive(Serialize, ToSchema)]
struct Rule {
    id: &'static str,
    severity: Severity,
    gate: Gate,
    summary: &'static str,
    /// Markdown.
    text: &'static str,
}

pub fn routes() -> Router<Store> {
    let mut api = Api::default();
    api.one::<Overview>("/overview", "The fleet's totals and trend", get(overview));
    api.list("/repos", "Repositories, worst first", &lists::REPOSITORIES);
    api.list("/scans", "Scans, newest first", &lists::SCANS);
    api.list("/assemblies", "Cloud assemblies", &lists::ASSEMBLIES);
    api.list("/stacks", "Stacks; never leftovers or nested stacks", &lists::STACKS);
    api.list("/resources", "Resources; never those of leftovers", &lists::RESOURCES);
    api.list("/outputs", "Outputs, stale ones included", &lists::OUTPUTS);
    api.list("/exports", "Exports with their importers, stale ones first", &lists::EXPORTS);
    api.list("/imports", "Imports", &lists::IMPORTS);
    api.list("/unchecked", "What could not be checked", &lists::UNCHECKED);
    api.list("/findings", "Findings, worst first", &lists::FINDINGS);
    api.one::<FindingDetail>("/findings/{fingerprint}", "A finding with its evidence and history", get(finding));
    let page_of_rules = page_of(api.schema::<Rule>());
    api.add("get", "/rules", "The rules", Vec::new(), page_of_rules, get(async || Json(rule_catalogue())));
    api.finish()
}

async fn overview(State(store): State<Store>) -> Result<Json<Overview>> {
    Ok(Json(store.overview().await?))
}

async fn finding(State(store): State<Store>, Path(fingerprint): Path<String>) -> Result<Json<FindingDetail>> {
    finding_detail(&store, &fingerprint).await.map(Json)
}

pub async fn finding_detail(store: &Store, fingerprint: &str) -> Result<FindingDetail> {
    let this = Params::of(&[("fingerprint", fingerprint)]);
    let recorded = store.first(&lists::FINDINGS, &this.with("state", "all")).await?;
    let recorded = recorded.ok_or_else(|| Error::NotFound("No finding has that fingerprint.".to_owned()))?;
    let history = store.page(&lists::FINDING_EVENTS, &this).await?.items;
    Ok(FindingDetail { evidence: recorded.finding.evidence.clone(), recorded, history })
}

fn rule_catalogue() -> Page<Rule> {
    let row = |it: &&rules::Rule| Rule {
        id: it.id,
        severity: it.severity,
        gate: it.gate,
        summary: it.summary(),
        text: it.text,
    };
    Page { items: rules::ALL.iter().map(row).collect(), next: None }
}

#[derive(Default)]
struct Api {
    router: Router<Store>,
    paths: Map<String, Value>,
    schemas: Vec<(String, RefOr<Schema>)>,
}

impl Api {
    fn list<T>(&mut self, path: &str, summary: &str, list: &'static List<T>)
    where
        T: ToSchema + Serialize + DeserializeOwned + Send + Unpin,
    {
        let parameter = |name: &str, description: &str, schema: Value| json!({"name": name, "in": "query", "description": description, "schema": schema});
        let text = |choices: &[&str]| {
            if choices.is_empty() { json!({"type": "string"}) } else { json!({"type": "string", "enum": choices}) }
        };
        let sorts: Vec<&str> = list.sorts.iter().map(|sort| sort.name).collect();
        let mut parameters: Vec<Value> =
            list.filters.iter().map(|it| parameter(it.name, it.description, text(it.choices))).collect();
        parameters.extend([
            parameter("sort", "The order; the first is the default", text(&sorts)),
            parameter(
                "limit",
                "Items on a page",
                json!({"type": "integer", "minimum": 1, "maximum": MAX_LIMIT, "default": DEFAULT_LIMIT}),
            ),
            parameter("cursor", "The `next` of the page before", text(&[])),
        ]);
        let handler = move |State(store): State<Store>, params: Params| async move {
            Result::Ok(Json(store.page(list, &params).await?))
        };
        let response = page_of(self.schema::<T>());
        self.add("get", path, summary, parameters, response, get(handler));
    }

    fn one<T: ToSchema>(&mut self, path: &str, summary: &str, handler: MethodRouter<Store>) {
        let response = self.schema::<T>();
        self.add("get", path, summary, Vec::new(), response, handler);
    }

    fn add(
        &mut self,
        method: &str,
        path: &str,
        summary: &str,
        mut parameters: Vec<Value>,
        response: Value,
        handler: MethodRouter<Store>,
    ) {
        let in_path = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
        parameters.extend(
            in_path.map(|name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}})),
        );
        let error = json!({"type": "object", "required": ["error"], "properties": {"error": {"type": "string"}}});
        let path = format!("{PREFIX}{path}");
        self.paths.entry(&path).or_insert(json!({}))[method] = json!({
            "summary": summary,
            "parameters": parameters,
            "responses": {
                "200": {"description": summary, "content": {"application/json": {"schema": response}}},
                "default": {"description": "An error", "content": {"application/json": {"schema": error}}},
            },
        });
        self.router = std::mem::take(&mut self.router).route(&path, handler);
    }

    fn schema<T: ToSchema>(&mut self) -> Value {
        self.schemas.push((T::name().into_owned(), T::schema()));
        T::schemas(&mut self.schemas);
        json!({"$ref": format!("#/components/schemas/{}", T::name())})
    }

    fn finish(self) -> Router<Store> {
        let document = json!({
            "openapi": "3.1.0",
            "info": {"title": "cdkfleet", "version": env!("CARGO_PKG_VERSION")},
            "paths": self.paths,
            "components": {"schemas": BTreeMap::from_iter(self.schemas)},
        });
        self.router.route(&format!("{PREFIX}/openapi.json"), get(async move || Json(document)))
    }
}

fn page_of(item: Value) -> Value {
    json!({
        "type": "object",
        "required": ["items", "next"],
        "properties": {"items": {"type": "array", "items": item}, "next": {"type": ["string", "null"]}},
    })
}
