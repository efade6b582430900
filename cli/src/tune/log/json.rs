//! Logs saved as JSON: an object for each message, perhaps in lists by conversation or by page.

use std::borrow::Cow;

use anyhow::{Context, Result, bail};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Value};

use super::columns::{Column, Field, Layout};
use super::own::Own;
use super::rows::Rows;
use super::words::{plain, role_side};

pub type Object = Map<String, Value>;

/// The keys under which a nested sender or text keeps the part that matters.
const INNER_KEYS: [&str; 7] = ["id", "phone_number", "number", "name", "body", "text", "type"];
/// The keys under which a conversation or a page keeps its list.
const LIST_KEYS: [&str; 9] =
    ["messages", "lines", "payload", "data", "results", "items", "records", "comments", "conversations"];
/// Parts of the keys by which a page leads to the next.
const PAGING: [&str; 6] = ["page", "paging", "next", "cursor", "offset", "hasmore"];

pub fn read(text: &str, chosen: &[Column], rows: &mut Rows) -> Result<()> {
    let unseen = chosen.iter().map(|column| column.field).chain([Field::Text]).collect();
    let mut reader = Objects { chosen, rows, own: Own::default(), line: 1, unnamed: 0, last: None, unseen };
    let mut counted = 0;
    for value in Deserializer::from_str(text).into_iter::<&RawValue>() {
        let value = value.context("not valid JSON")?;
        let items = match value.get().starts_with('[') {
            true => serde_json::from_str(value.get())?,
            false => vec![value],
        };
        for item in items.into_iter().map(RawValue::get) {
            let start = item.as_ptr().addr() - text.as_ptr().addr();
            reader.line += text[counted..start].matches('\n').count() as u64;
            counted = start;
            reader
                .read(&serde_json::from_str(item)?, None)
                .with_context(|| format!("line {}", reader.line))?;
        }
    }
    match (reader.last, reader.unseen.first()) {
        (Some(layout), Some(&field)) => Err(layout.missing(field, chosen)),
        _ => Ok(()),
    }
}

/// The conversation that a list stands for.
#[derive(Clone, Copy)]
enum Within<'a> {
    Named(&'a str),
    /// It has an `id`, which may be that of the export.
    Numbered(&'a str),
    /// It has no id, so it is one only if its messages do not say otherwise.
    Unnamed(&'a str),
}

struct Objects<'a> {
    chosen: &'a [Column],
    rows: &'a mut Rows,
    own: Own,
    line: u64,
    unnamed: usize,
    /// The layout of the last message, which the next one nearly always shares.
    last: Option<Layout>,
    /// Fields that some message must have, though not each: a picture may have no text.
    unseen: Vec<Field>,
}

impl Objects<'_> {
    fn read(&mut self, value: &Value, within: Option<Within<'_>>) -> Result<()> {
        let object = match value {
            Value::Object(object) => object,
            Value::Array(items) => return self.list(items, within),
            _ => bail!("expected a JSON object"),
        };
        if let (true, Some(output)) = (object.contains_key("detail-type"), object.get("detail")) {
            return self.read(output, within);
        }
        if let Some(rows) = self.own.rows(object)? {
            if !self.chosen.is_empty() {
                bail!("this is one of lull's own formats, which is read without --column");
            }
            self.unseen.clear();
            return rows.into_iter().try_for_each(|row| self.rows.push(self.line, row));
        }
        match list_in(object) {
            Some(items) => self.container(object, items, within),
            None => self.message(object, within),
        }
    }

    fn list(&mut self, items: &[Value], within: Option<Within<'_>>) -> Result<()> {
        (1..)
            .zip(items)
            .try_for_each(|(n, item)| self.read(item, within).with_context(|| format!("item {n}")))
    }

    fn container(&mut self, object: &Object, items: &[Value], outer: Option<Within<'_>>) -> Result<()> {
        let layout = Layout::find(object.keys().map(String::as_str), self.chosen);
        let named = layout.place(Field::Conversation).and_then(|at| object.values().nth(at));
        if let Some(id) = named {
            self.unseen.retain(|&field| field != Field::Conversation);
            return self.list(items, Some(Within::Named(&cell(Some(id)))));
        }
        if object.keys().any(|key| PAGING.iter().any(|part| plain(key).contains(part))) {
            return self.list(items, outer);
        }
        if let Some(id) = object.get("id") {
            return self.list(items, Some(Within::Numbered(&cell(Some(id)))));
        }
        self.unnamed += 1;
        self.list(items, Some(Within::Unnamed(&format!("list {}", self.unnamed))))
    }

    fn message(&mut self, message: &Object, within: Option<Within<'_>>) -> Result<()> {
        let cells = flatten(message);
        let keys = || cells.iter().map(|(key, _)| &**key);
        let layout = match self.last.take() {
            Some(layout) if keys().eq(layout.names()) => layout,
            _ => Layout::find(keys(), self.chosen),
        };
        let layout = &*self.last.insert(layout);
        self.unseen.retain(|&field| !layout.has(field));

        let cell = |place: usize| cell(Some(cells[place].1));
        self.rows.clues.gather(layout, cell);
        let mut row = layout.row(cell);
        if !row.service {
            layout.require(Field::Time, self.chosen)?;
            // From `user` to `bot` is no pair of addresses.
            let only_roles = !layout.has(Field::Conversation)
                && [&row.origin.sender, &row.origin.to].iter().all(|end| role_side(end).is_some());
            let listed = match within {
                Some(Within::Named(id)) => Some(id),
                Some(Within::Numbered(id)) if !layout.has(Field::Conversation) => Some(id),
                Some(Within::Unnamed(id)) if !layout.tells_conversation() || only_roles => Some(id),
                _ => None,
            };
            match listed {
                Some(id) => id.clone_into(&mut row.origin.conversation),
                None if layout.has(Field::To) && message.get("from").is_some_and(Value::is_null) => {}
                None => layout.require(Field::Conversation, self.chosen)?,
            }
        }
        self.rows.push(self.line, row)
    }
}

/// The list that makes `object` a conversation or a page, and not a message.
fn list_in(object: &Object) -> Option<&[Value]> {
    let is_message = || {
        let layout = Layout::find(object.keys().map(String::as_str), &[]);
        layout.has(Field::Time) && layout.has(Field::Text)
    };
    LIST_KEYS.into_iter().find_map(|key| {
        let items = match object.get(key)? {
            Value::Array(items) => items,
            Value::Object(inner) => list_in(inner)?,
            _ => return None,
        };
        (key == "messages" || !is_message()).then_some(items)
    })
}

/// The keys that have a value, and then those one level down, as in `sender.type`.
fn flatten(object: &Object) -> Vec<(Cow<'_, str>, &Value)> {
    let outer = object.iter().map(|(key, value)| (key.into(), value));
    let nested = object.iter().filter_map(|(key, value)| Some((key, value.as_object()?)));
    let inner = nested.flat_map(|(outer, inner)| {
        inner.iter().map(move |(key, value)| (format!("{outer}.{key}").into(), value))
    });
    outer.chain(inner).filter(|(_, value)| !value.is_null()).collect()
}

/// A value as a table's cell would hold it.
pub fn cell(value: Option<&Value>) -> Cow<'_, str> {
    match value {
        None | Some(Value::Null) => "".into(),
        Some(Value::String(text)) => text.trim().into(),
        Some(Value::Array(items)) if items.len() == 1 => cell(items.first()),
        Some(other) => match INNER_KEYS.iter().find_map(|key| other.get(key)) {
            Some(inner) => cell(Some(inner)),
            None => other.to_string().into(),
        },
    }
}
