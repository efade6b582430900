//! The API as OpenAPI and JSON Schema, made from the types that read and write it.

use lull_channels::PROVIDERS;
use lull_core::{
    Claim, Commit, ConversationId, Delete, Delivered, Edit, Fail, Incoming, InputKind, Output, Overrides,
    Reply, SetPolicy, Takeover, WorkFinished, WorkStarted, limits,
};
use lull_runtime::Inspection;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use crate::api::Answer;
use crate::error::Envelope;
use crate::health::Health;

/// What each error status means, by its `code`.
const ERRORS: [(u16, &str); 8] = [
    (400, "`invalid`: a field is missing or senseless. Nothing was stored."),
    (401, "`unauthorized`: no token or signature, or a wrong one."),
    (403, "`forbidden`: this route needs the control token."),
    (404, "`notFound`: no such provider, or it has no secret."),
    (413, "`tooLarge`: the body or a field is past its limit. Nothing was stored."),
    (429, "`full`: the conversation can neither flush nor hold more. Retry shortly."),
    (500, "`unavailable`: a passing fault. Send the request again."),
    (503, "`unavailable`: the store cannot be read."),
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
    let bodies = InputKind::NAMES.map(|(name, kind)| (name, kind, body(kind, &mut read)));

    let mut types = settings.for_serialize().into_generator();
    let answer = response::<Answer>("The input is stored.", &mut types);
    let mut paths: Map<_, _> = bodies
        .into_iter()
        .map(|(name, kind, body)| {
            (format!("/v1/{name}"), json!({ "post": input(name, kind, &body, &answer) }))
        })
        .collect();
    paths.insert("/v1/conversation".into(), json!({ "get": conversation(&mut types) }));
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
                "commit": bearer("Comes to the agent with an output, and allows only committing that one."),
            },
        },
    })
}

/// The body of an input: its own fields, and the conversation's id.
fn body(kind: InputKind, types: &mut SchemaGenerator) -> Schema {
    let bare = |description| json_schema!({ "type": "object", "description": description });
    let mut body = match kind {
        InputKind::Message => Incoming::json_schema(types),
        InputKind::Edit => Edit::json_schema(types),
        InputKind::Delete => Delete::json_schema(types),
        InputKind::Typing => bare("The person is composing. Holds an open turn open, and never opens one."),
        InputKind::Takeover => Takeover::json_schema(types),
        InputKind::Release => bare("The human hands the conversation back."),
        InputKind::Policy => SetPolicy::json_schema(types),
        InputKind::WorkStarted => WorkStarted::json_schema(types),
        InputKind::WorkFinished => WorkFinished::json_schema(types),
        InputKind::Reset => bare("Flushes what waits, then ends the session and any takeover."),
        InputKind::Forget => bare("Erases all that was said."),
        InputKind::Claim => Claim::json_schema(types),
        InputKind::Commit => Commit::json_schema(types),
        InputKind::Reply => Reply::json_schema(types),
        InputKind::Fail => Fail::json_schema(types),
        InputKind::Delivered => Delivered::json_schema(types),
    };
    let fields = body.ensure_object();
    fields.entry("properties").or_insert(json!({}))["conversationId"] =
        json!({ "type": ["string", "integer"], "minLength": 1, "maxLength": limits::ID_BYTES });
    if let Value::Array(required) = fields.entry("required").or_insert(json!([])) {
        required.insert(0, "conversationId".into());
    }
    fields.insert("title".into(), format!("{kind:?}Input").into());
    body
}

fn input(name: &str, kind: InputKind, body: &Schema, answer: &Value) -> Value {
    let lesser = [(kind.is_from_person(), "ingest"), (kind == InputKind::Commit, "commit")];
    let tokens =
        lesser.into_iter().filter_map(|(allowed, token)| allowed.then_some(token)).chain(["control"]);
    json!({
        "operationId": name,
        "summary": body.get("description"),
        "security": tokens.map(|token| json!({ token: [] })).collect::<Value>(),
        "requestBody": { "required": true, "content": { "application/json": { "schema": body } } },
        "responses": responses(answer.clone(), &[400, 401, 403, 413, 429, 500]),
    })
}

fn conversation(types: &mut SchemaGenerator) -> Value {
    let shown = response::<Inspection>("One that lull has never heard of is idle.", types);
    json!({
        "operationId": "conversation",
        "summary": "Shows a conversation.",
        "security": [{ "control": [] }],
        "parameters": [
            { "name": "id", "in": "query", "required": true, "schema": types.subschema_for::<ConversationId>() },
        ],
        "responses": responses(shown, &[400, 401, 403, 500]),
    })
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
        "summary": "Says whether the store takes writes. Only `lull serve` has it.",
        "security": [],
        "responses": responses(response::<Health>("It does.", types), &[503]),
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
