//! What Slack can show beside text, as Block Kit.

use lull_core::{Choice, Content, Format, Media, MediaKind};
use serde_json::{Value, json};

use crate::markup::{Dialect, units};
use crate::parts::{labels_fit, may_be};
use crate::{Bubble, Buttons, Layout};

/// Slack itself divides what is longer.
const TEXT: usize = 4_000;
/// A section takes 3,000, and [`link_addresses`] adds up to two in nine.
const SECTION: usize = 2_400;
/// More choices than this become a menu.
const BUTTONS: usize = 25;

/// Any file but a picture would have to be uploaded, and a quote would start another conversation.
pub(super) fn layout(part: &Content) -> Layout {
    let is_shown = |media: &Media| {
        media.kind == MediaKind::Image
            && media.url.len() <= 3_000
            && may_be(media, &["gif", "jpeg", "jpg", "png"])
    };
    let choices = &part.extras.choices;
    let ids_fit = choices.len() <= BUTTONS || choices.iter().all(|choice| units(&choice.id) <= 150);
    Layout {
        caption: part.extras.media.as_ref().is_some_and(is_shown).then_some(SECTION),
        buttons: (labels_fit(choices, 100, 75) && ids_fit)
            .then_some(Buttons { text: SECTION, on_media: true }),
        ..Layout::text(Dialect::Slack, TEXT)
    }
}

/// Text alone needs none.
pub(super) fn blocks(bubble: &Bubble<'_>) -> Option<Vec<Value>> {
    let image = bubble.media.map(|media| {
        json!({ "type": "image", "image_url": media.url, "alt_text": media.filename.as_deref().unwrap_or("image") })
    });
    let actions = (!bubble.choices.is_empty())
        .then(|| json!({ "type": "actions", "elements": elements(bubble.choices) }));
    if image.is_none() && actions.is_none() {
        return None;
    }
    let section = Some(&bubble.words.text).filter(|text| !text.is_empty()).map(|text| {
        let text = match bubble.format {
            // Without `verbatim`, Slack would make a mention of `@channel`.
            Format::Markdown => json!({ "type": "mrkdwn", "text": link_addresses(text), "verbatim": true }),
            Format::Plain => plain(text),
        };
        json!({ "type": "section", "text": text })
    });
    Some([image, section, actions].into_iter().flatten().collect())
}

fn elements(choices: &[Choice]) -> Value {
    if choices.len() > BUTTONS {
        let options: Value =
            choices.iter().map(|Choice { id, label }| json!({ "text": plain(label), "value": id })).collect();
        return json!([{ "type": "static_select", "action_id": "choice", "options": options }]);
    }
    let button = |(index, Choice { id, label }): (usize, &Choice)| json!({ "type": "button", "action_id": format!("choice-{index}"), "text": plain(label), "value": id });
    choices.iter().enumerate().map(button).collect()
}

fn plain(text: &str) -> Value {
    json!({ "type": "plain_text", "text": text, "emoji": false })
}

/// `verbatim` also keeps Slack from making links of bare addresses. The text is escaped, so each `<` opens a link.
fn link_addresses(text: &str) -> String {
    let mut in_link = false;
    let link = |word: &str| {
        let is_bare = !in_link && !word.contains(['<', '|']);
        in_link = word.rfind(['<', '>']).map_or(in_link, |last| word[last..].starts_with('<'));
        let rest = word.trim_start_matches(['(', '*']);
        let address = rest.trim_end().trim_end_matches(['.', ',', ':', '!', '?', ')', '*', '`']);
        let place = address.strip_prefix("https://").or_else(|| address.strip_prefix("http://"));
        if is_bare && place.is_some_and(|place| !place.is_empty()) {
            word.replacen(address, &format!("<{address}>"), 1)
        } else {
            word.to_owned()
        }
    };
    text.split_inclusive(char::is_whitespace).map(link).collect()
}
