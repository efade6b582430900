//! What WhatsApp can show, and how each kind of message is written.

use lull_core::{Choice, Content, Media, MediaKind, Template};
use serde_json::{Value, json};

use crate::markup::{Dialect, units};
use crate::parts::{labels_fit, may_be, variables};
use crate::{Bubble, Buttons, Layout, Route};

const TEXT: usize = 4_096;
/// A caption, or the text above buttons.
const CAPTION: usize = 1_024;

pub(super) fn layout(route: &Route, part: &Content) -> Result<Layout, &'static str> {
    let (media, choices) = (part.extras.media.as_ref(), &part.extras.choices);
    if part.extras.template.as_ref().is_some_and(|template| template.language.is_none()) {
        return Err("WhatsApp needs template.language, such as en_US");
    }
    let caption = media.and_then(caption);
    let buttons = if are_buttons(choices) {
        Some(Buttons { text: CAPTION, on_media: caption == Some(CAPTION) })
    } else {
        fit(choices, 10, 24, 200).then_some(Buttons { text: TEXT, on_media: false })
    };
    // A group has no interactive messages, and none can be without text.
    let buttons = buttons.filter(|_| !route.group && !part.text.trim().is_empty());
    Ok(Layout { caption, buttons, quotes: true, templates: true, ..Layout::text(Dialect::WhatsApp, TEXT) })
}

/// WhatsApp reports a file of the wrong type only later, when a link can no longer go in its place.
fn caption(media: &Media) -> Option<usize> {
    match media.kind {
        MediaKind::Image => may_be(media, &["jpeg", "jpg", "png"]).then_some(CAPTION),
        MediaKind::Video => may_be(media, &["mp4", "3gp", "3gpp"]).then_some(CAPTION),
        MediaKind::Audio => {
            may_be(media, &["aac", "amr", "m4a", "mp3", "mp4", "mpeg", "oga", "ogg", "opus"]).then_some(0)
        }
        MediaKind::File => Some(CAPTION),
    }
}

fn are_buttons(choices: &[Choice]) -> bool {
    fit(choices, 3, 20, 256)
}

fn fit(choices: &[Choice], count: usize, label: usize, id: usize) -> bool {
    labels_fit(choices, count, label)
        && choices.iter().all(|choice| units(&choice.id) <= id && choice.id.trim() == choice.id)
}

/// A message's type, and the object of that name.
pub(super) fn content(bubble: &Bubble<'_>, list_label: &str) -> (&'static str, Value) {
    let text = &bubble.words.text;
    match (bubble.template, bubble.choices, bubble.media) {
        (Some(approved), ..) => ("template", template(approved)),
        (None, [], None) => ("text", json!({ "body": text })),
        (None, [], Some(media)) => file(media, Some(&**text).filter(|text| !text.is_empty())),
        (None, choices, media) => {
            let rows = choices.iter().map(|Choice { id, label }| json!({ "id": id, "title": label }));
            let (kind, action) = if are_buttons(choices) {
                let buttons: Value = rows.map(|row| json!({ "type": "reply", "reply": row })).collect();
                ("button", json!({ "buttons": buttons }))
            } else {
                ("list", json!({ "button": list_label, "sections": [{ "rows": rows.collect::<Value>() }] }))
            };
            let header =
                media.map(|media| file(media, None)).map(|(kind, file)| json!({ "type": kind, kind: file }));
            (
                "interactive",
                json!({ "type": kind, "header": header, "body": { "text": text }, "action": action }),
            )
        }
    }
}

fn file(media: &Media, caption: Option<&str>) -> (&'static str, Value) {
    let link = &media.url;
    match media.kind {
        MediaKind::Image => ("image", json!({ "link": link, "caption": caption })),
        MediaKind::Video => ("video", json!({ "link": link, "caption": caption })),
        MediaKind::Audio => {
            let is_voice = media.voice && may_be(media, &["oga", "ogg", "opus"]);
            ("audio", json!({ "link": link, "voice": is_voice.then_some(true) }))
        }
        MediaKind::File => {
            ("document", json!({ "link": link, "caption": caption, "filename": media.filename }))
        }
    }
}

fn template(template: &Template) -> Value {
    let parameter = |(name, text): (String, &str)| {
        let name = name.parse::<usize>().is_err().then_some(name);
        json!({ "type": "text", "text": text, "parameter_name": name })
    };
    let parameters: Vec<_> = variables(template).into_iter().map(parameter).collect();
    let components = (!parameters.is_empty()).then(|| json!([{ "type": "body", "parameters": parameters }]));
    json!({ "name": template.name, "language": { "code": template.language }, "components": components })
}
