//! Reading Sendblue's webhooks.

use lull_core::host::{Keyword, News, OptOut};
use lull_core::{ConversationId, Input};
use serde_json::{Value, json};
use unicode_segmentation::UnicodeSegmentation;

use super::send::{describe, has_arrived, has_failed};
use super::{NAME, Sendblue};
use crate::draft::{Draft, attachment, quote};
use crate::inbox::conversation;
use crate::payload::Field;
use crate::{Inbound, Inbox, Route};

impl Inbound for Sendblue {
    fn read(&self, body: &[u8]) -> Inbox {
        Inbox::from_json(body, |inbox, event| {
            if let Some(is_typing) = event["is_typing"].as_bool() {
                // Here alone, `from_number` is the business's line.
                let line = event["sendblue_number"].id().or_else(|| event["from_number"].id())?;
                let chat = conversation([NAME, &line, &event["number"].id()?])?;
                if is_typing {
                    inbox.push(&chat, Input::Typing);
                }
            } else if event.as_object()?.contains_key("message_handle") {
                if event["is_outbound"] == true {
                    self.read_outbound(inbox, event)
                } else {
                    self.read_message(inbox, event)
                }?;
            }
            Some(())
        })
    }
}

impl Sendblue {
    fn read_message(&self, inbox: &mut Inbox, event: &Value) -> Option<()> {
        let text = event["content"].text().unwrap_or_default();
        if is_tapback(text) {
            return Some(());
        }
        let (chat, route) = chat(event, "to_number", "from_number")?;
        let media = event["media_url"].text().map(|url| json!({ "type": "media", "url": url }));
        let objects = ["location", "app_card"].into_iter().filter(|kind| event[kind].is_object());
        let sender = event["from_number"].text().or(event["number"].text());
        // One member does not speak for a group.
        let keyword = keyword(text).filter(|_| !route.group);
        if event["opted_out"] == true && keyword.is_none() && !route.group {
            inbox.push(&chat, News::OptedOut(OptOut::Everything).into());
        }
        let draft = Draft {
            mentioned: route.group.then(|| self.is_named_in(text)),
            quote: quote(&event["reply_to"]["message_handle"]),
            keyword,
            at: event["date_sent"].instant(),
            author: json!({ "id": sender, "phone": sender.filter(|sender| sender.starts_with('+')) }),
            attachments: media
                .into_iter()
                .chain(objects.map(|kind| attachment(kind, &event[kind])))
                .collect(),
            metadata: event.without(&[
                "accountEmail",
                "content",
                "date_sent",
                "date_updated",
                "from_number",
                "is_outbound",
                "location",
                "media_url",
                "message_handle",
                "number",
                "plan",
                "sendblue_number",
                "status",
                "to_number",
            ]),
            ..Draft::new(event["message_handle"].id()?, text, route)
        };
        inbox.message(&chat, draft);
        Some(())
    }

    fn is_named_in(&self, text: &str) -> bool {
        let words = |text: &str| text.unicode_words().map(str::to_lowercase).collect::<Vec<_>>();
        let (said, mut names) = (words(text), self.names.iter().map(|name| words(name)));
        names.any(|name| !name.is_empty() && said.windows(name.len()).any(|run| run == name))
    }

    /// Every message from the line is reported, whoever sent it, and again at each change of status.
    fn read_outbound(&self, inbox: &mut Inbox, event: &Value) -> Option<()> {
        let ((chat, route), id) = (chat(event, "from_number", "to_number")?, event["message_handle"].id()?);
        let text = event["content"].text().unwrap_or_default();
        // lull knows the bot's messages only if it sends them itself. Otherwise a human must be named.
        let has_seat = event["seat_id"].text().or(event["sender_email"].text()).is_some();
        let may_be_human = (has_seat || self.api_key.is_some()) && !self.automatic_replies.include(text);
        if has_failed(event) {
            inbox.status(&chat, id, Some(describe(event)));
            if !route.group && (event["opted_out"] == true || event["error_key"] == "OPTED_OUT") {
                inbox.push(&chat, News::OptedOut(OptOut::Everything).into());
            }
            return Some(());
        }
        // A message may be read long after lull has forgotten sending it.
        if may_be_human && event["status"] != "READ" && !is_tapback(text) {
            inbox.echo(&chat, id.clone(), text);
        }
        if has_arrived(event) {
            inbox.status(&chat, id, None);
        }
        Some(())
    }
}

/// `line` and `contact` name the fields to fall back on, which depend on the direction.
fn chat(event: &Value, line: &str, contact: &str) -> Option<(ConversationId, Route)> {
    let (line, group) = (event["sendblue_number"].id().or_else(|| event[line].id())?, event["group_id"].id());
    let to = group.clone().or_else(|| event["number"].id()).or_else(|| event[contact].id())?;
    Some((
        conversation([NAME, &line, &to])?,
        Route { group: group.is_some(), ..Route::new(NAME, &line, &to) },
    ))
}

/// The words that Sendblue acts on by itself.
fn keyword(text: &str) -> Option<Keyword> {
    match text.trim().to_ascii_uppercase().as_str() {
        "STOP" | "QUIT" | "END" | "REVOKE" | "OPT OUT" | "CANCEL" | "UNSUBSCRIBE" => Some(Keyword::Stop),
        "START" => Some(Keyword::Start),
        _ => None,
    }
}

/// A tapback has no mark but its wording: `Loved “see you at six”`.
fn is_tapback(text: &str) -> bool {
    const VERBS: [&str; 6] = ["Loved", "Liked", "Disliked", "Laughed at", "Emphasized", "Questioned"];
    const TARGETS: [&str; 4] = [" an image", " a movie", " an attachment", " an audio message"];
    let quoting = text.split_once(" “").filter(|_| text.ends_with('”')).map(|(verb, _)| verb);
    let Some(verb) = quoting.or_else(|| TARGETS.into_iter().find_map(|target| text.strip_suffix(target)))
    else {
        return false;
    };
    const REMOVED: [&str; 6] =
        ["a heart", "a like", "a dislike", "a laugh", "an exclamation", "a question mark"];
    let between = |first, last| verb.strip_prefix(first)?.strip_suffix(last);
    let is_emoji = |mark: &str| !mark.chars().any(|character| character.is_alphabetic() || character == ' ');
    VERBS.contains(&verb)
        || between("Reacted ", " to").is_some_and(is_emoji)
        || between("Removed ", " from").is_some_and(|mark| REMOVED.contains(&mark) || is_emoji(mark))
}
