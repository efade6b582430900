//! The API as OpenAPI and JSON Schema, made from the types that read and write it.

use lull_channels::PROVIDERS;
use lull_core::host::{InputKind, Source};
use lull_core::{Answer, ConversationId, Output, Overrides, limits};
use lull_runtime::Inspection;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use crate::error::Envelope;
use crate::health::Health;
use crate::queries::{HISTORY_PAGE, History, WAITING_PAGE, WaitingList};

/// What each error status means, by its `code`.
const ERRORS: [(u16, &str); 8] = [
    (400, "`invalid`: a field is missing or senseless. Nothing was stored."),
    (401, "`unauthorized`: no token or signature, or a wrong one."),
    (403, "`forbidden`: this route needs the control token."),
    (404, "`notFound`: no such provider, or it has no secret."),
    (413, "`tooLarge`: the body or a field is past its limit. Nothing was stored."),
    (429, "`full`: the conversation can neither flush nor hold more. Retry shortly."),
    (500, "`unavailable`: a passing fault. Send the request again."),
    (503, "`unavailable`: the store takes no writes, or stdout takes no outputs."),
];

/// The JSON Schema of an output.
pub fn output() -> Value {
    SchemaSettings::draft2020_12().for_serialize().into_generator().into_root_schema_for::<Output>().into()
}

/// The JSON Schema of a policy, as it is written.
pub fn policy() -> Value {
    let mut schema = SchemaSettings::draft2020_12().into_generator().into_root_schema_for::<Overrides>();
    schema.insert("title".into(), "Policy".into());
    schema.into()
}

/// The OpenAPI 3.1 document of every route.
pub fn openapi() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut read = settings.clone().into_generator();
    let bodies = InputKind::ALL.iter().map(|&kind| (kind, body(kind, &mut read))).collect::<Vec<_>>();

    let mut types = settings.for_serialize().into_generator();
    let answer = response::<Answer>("The input is stored.", &mut types);
    let mut paths: Map<_, _> = bodies
        .into_iter()
        .map(|(kind, body)| (format!("/v1/{}", kind.name), json!({ "post": input(kind, &body, &answer) })))
        .collect();
    paths.extend(queries(&mut types));
    paths.insert("/webhooks/{provider}".into(), webhooks());
    paths.insert("/health".into(), json!({ "get": health(&mut types) }));
    let errors =
        ERRORS.map(|(status, meaning)| (status.to_string(), response::<Envelope>(meaning, &mut types)));
    // No route returns one, but a client generated from this document will want the type.
    types.subschema_for::<Output>();
    // Where a type goes both ways, what lull writes is among what it reads.
    let mut schemas = types.take_definitions(true);
    schemas.extend(read.take_definitions(true));

    let bearer = |description| json!({ "type": "http", "scheme": "bearer", "description": description });
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "lull",
            "description": "Turns bursts of chat messages into turns for an agent.",
            "version": env!("CARGO_PKG_VERSION"),
            "license": { "name": env!("CARGO_PKG_LICENSE"), "identifier": env!("CARGO_PKG_LICENSE") },
        },
        "servers": [{
            "url": "{url}",
            "variables": { "url": { "default": "http://127.0.0.1:8787", "description": "`lull serve`, or a stack's API." } },
        }],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": Map::from_iter(errors),
            "securitySchemes": {
                "control": bearer("Allows everything."),
                "ingest": bearer("Allows only reporting what the person did."),
                "commit": bearer("Comes to the agent with an output, and allows only answering that one."),
            },
        },
    })
}

/// The body of an input: its own fields, and the conversation's id.
fn body(kind: InputKind, types: &mut SchemaGenerator) -> Schema {
    let mut body = (kind.fields)(types);
    let fields = body.ensure_object();
    fields.entry("properties").or_insert(json!({}))["conversationId"] =
        json!({ "type": ["string", "integer"], "minLength": 1, "maxLength": limits::ID_BYTES });
    if let Value::Array(required) = fields.entry("required").or_insert(json!([])) {
        required.insert(0, "conversationId".into());
    }
    let words = kind.name.split('-').map(|word| word[..1].to_uppercase() + &word[1..]);
    fields.insert("title".into(), (words.collect::<String>() + "Input").into());
    body
}

fn input(kind: InputKind, body: &Schema, answer: &Value) -> Value {
    let lesser = [(kind.source == Source::Person, "ingest"), (kind.source == Source::Agent, "commit")];
    let tokens =
        lesser.into_iter().filter_map(|(allowed, token)| allowed.then_some(token)).chain(["control"]);
    json!({
        "operationId": kind.name,
        "summary": body.get("description"),
        "security": tokens.map(|token| json!({ token: [] })).collect::<Value>(),
        "requestBody": { "required": true, "content": { "application/json": { "schema": body } } },
        "responses": responses(answer.clone(), &[400, 401, 403, 413, 429, 500]),
    })
}

fn queries(types: &mut SchemaGenerator) -> [(String, Value); 3] {
    let parameter = |name, required, schema| json!({ "name": name, "in": "query", "required": required, "schema": schema });
    let id = parameter("id", true, json!(types.subschema_for::<ConversationId>()));
    let state = parameter("state", true, json!({ "type": "string", "enum": ["waiting"] }));
    let next = parameter("next", false, json!({ "type": "string", "pattern": "^[0-9]+-[0-9a-f]+$" }));
    let limit = |(usual, most)| {
        parameter(
            "limit",
            false,
            json!({ "type": "integer", "minimum": 1, "maximum": most, "default": usual }),
        )
    };
    let get = |name, summary, parameters: Value, answer| {
        let operation = json!({
            "operationId": name,
            "summary": summary,
            "security": [{ "control": [] }],
            "parameters": parameters,
            "responses": responses(answer, &[400, 401, 403, 413, 500]),
        });
        (format!("/v1/{name}"), json!({ "get": operation }))
    };
    let shown = response::<Inspection>("One that lull has never heard of is idle.", types);
    let (waiting, history) =
        (response::<WaitingList>("A page.", types), response::<History>("A page.", types));
    [
        get("conversation", "Shows a conversation.", json!([id]), shown),
        get(
            "conversations",
            "Lists who waits for a human.",
            json!([state, limit(WAITING_PAGE), next]),
            waiting,
        ),
        get("history", "Exports what was said.", json!([id, limit(HISTORY_PAGE), next]), history),
    ]
}

/// Bodies and answers here have each provider's own shape, not lull's.
fn webhooks() -> Value {
    let any = |types: &[&str]| types.iter().map(|name| (*name, json!({}))).collect::<Value>();
    let provider = json!({ "type": "string", "enum": PROVIDERS });
    let answer = |description, types| json!({ "description": description, "content": any(types) });
    let stored = "What could be used is stored. The body is empty, unless the provider expects one.";
    json!({
        "parameters": [{ "name": "provider", "in": "path", "required": true, "schema": provider }],
        "get": {
            "operationId": "webhook-handshake",
            "summary": "WhatsApp's check of the URL, which carries the verify token in its query.",
            "security": [],
            "responses": responses(answer("The challenge.", &["text/plain"]), &[401, 404, 500]),
        },
        "post": {
            "operationId": "webhook",
            "summary": "A provider's webhook. It needs that provider's signature or secret, and no token.",
            "security": [],
            "requestBody": { "content": any(&["application/json", "application/x-www-form-urlencoded"]) },
            "responses": responses(
                answer(stored, &["application/json", "text/plain", "text/xml"]),
                &[400, 401, 404, 413, 500],
            ),
        },
    })
}

fn health(types: &mut SchemaGenerator) -> Value {
    json!({
        "operationId": "health",
        "summary": "Says whether the service can take traffic. Only `lull serve` has it.",
        "security": [],
        "responses": responses(response::<Health>("It can.", types), &[503]),
    })
}

fn response<T: JsonSchema>(description: &str, types: &mut SchemaGenerator) -> Value {
    json!({ "description": description, "content": { "application/json": { "schema": types.subschema_for::<T>() } } })
}

fn responses(success: Value, errors: &[u16]) -> Value {
    let errors = errors
        .iter()
        .map(|status| (status.to_string(), json!({ "$ref": format!("#/components/responses/{status}") })));
    errors.chain([("200".into(), success)]).collect()
}
