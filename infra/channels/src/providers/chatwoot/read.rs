//! Reading Chatwoot's webhooks.

use lull_core::host::{News, OptOut};
use lull_core::{ConversationId, Input, Takeover};
use serde_json::{Value, json};

use super::{Chatwoot, NAME};
use crate::draft::{DAY, Draft, attachment, choice, quote};
use crate::inbox::conversation;
use crate::payload::Field;
use crate::{Inbound, Inbox, Route};

impl Inbound for Chatwoot {
    fn read(&self, body: &[u8]) -> Inbox {
        Inbox::from_json(body, |inbox, event| {
            match event["event"].as_str()? {
                _ if self.leaves_alone(event) => {}
                "message_created" if event["private"] != true => self.read_created(inbox, event)?,
                "message_updated" if event["private"] != true => read_updated(inbox, event)?,
                "conversation_typing_on" if !is_staff(&event["user"]) && event["is_private"] != true => {
                    inbox.push(&chat(event)?.0, Input::Typing);
                }
                "conversation_opened" | "conversation_resolved" | "conversation_status_changed" => {
                    match event["status"].as_str()? {
                        "pending" => inbox.push(&chat(event)?.0, Input::Release),
                        "resolved" => inbox.push(&chat(event)?.0, Input::Reset),
                        _ if self.answer_open => {}
                        // lull opens it too, at a handoff, so this says nothing of a human.
                        "open" => inbox.push(&chat(event)?.0, News::Parked.into()),
                        _ => inbox.push(&chat(event)?.0, Input::Takeover(Takeover::default())),
                    }
                }
                _ => {}
            }
            Some(())
        })
    }
}

impl Chatwoot {
    /// Whether it is about another inbox, or about a contact whom staff have blocked.
    fn leaves_alone(&self, event: &Value) -> bool {
        let thread = thread(event);
        let inbox = event["inbox"]["id"].as_u64().or(thread["inbox_id"].as_u64());
        let is_foreign = self.inboxes.as_ref().zip(inbox).is_some_and(|(own, inbox)| !own.contains(&inbox));
        is_foreign || event["sender"]["blocked"] == true || thread["meta"]["sender"]["blocked"] == true
    }

    fn read_created(&self, inbox: &mut Inbox, event: &Value) -> Option<()> {
        let ((chat, route), id) = (chat(event)?, event["id"].id()?);
        let (mail, status) =
            (&event["content_attributes"]["email"], event["conversation"]["status"].as_str());
        let text = event["content"].text().or(mail["subject"].text()).unwrap_or_default();
        match event["message_type"].as_str() {
            Some("outgoing") if is_by_hand(event) => {
                inbox.echo(&chat, id, text);
                // A last word takes nothing over. The person's next message reopens the conversation for
                // the bot, and may well arrive before the news of that.
                if status == Some("resolved") {
                    inbox.push(&chat, Input::Release);
                }
            }
            Some("incoming") if mail["auto_reply"] == true || event["content_type"] == "voice_call" => {}
            Some("incoming") => {
                // Bots are sent the messages of conversations that humans have, for as long as they do.
                if !self.answer_open && matches!(status, Some("open" | "snoozed")) {
                    inbox.push(&chat, News::Parked.into());
                }
                let files = event["attachments"].items().iter();
                let attachments =
                    files.map(|file| attachment(file["file_type"].text().unwrap_or("file"), file));
                let draft = Draft {
                    at: event["created_at"].instant(),
                    attachments: attachments.collect(),
                    quote: quote(&event["content_attributes"]["in_reply_to"]),
                    window: has_window(&event["conversation"]).then_some(DAY),
                    ..draft(event, id, text, &event["sender"], route)
                };
                inbox.message(&chat, draft);
            }
            _ => {}
        }
        Some(())
    }
}

fn read_updated(inbox: &mut Inbox, event: &Value) -> Option<()> {
    let ((chat, route), id, details) = (chat(event)?, event["id"].id()?, &event["content_attributes"]);
    if event["message_type"] == "incoming" {
        match event["content"].text() {
            _ if details["deleted"] == true => inbox.delete(&chat, id),
            Some(text) => inbox.edit(&chat, id, text),
            None => {}
        }
    } else if let Some(error) = details["external_error"].text() {
        inbox.status(&chat, id, Some(format!("{error} (Chatwoot error)")));
        // It passes on WhatsApp's or Twilio's code, within words of its own.
        let has = |code| error.split(|mark: char| !mark.is_ascii_digit()).any(|number| number == code);
        if has("131050") {
            inbox.push(&chat, News::OptedOut(OptOut::Unprompted).into());
        } else if has("21610") {
            inbox.push(&chat, News::OptedOut(OptOut::Everything).into());
        }
    } else if let choices @ [_, ..] = details["submitted_values"].items() {
        // A press of a button in the widget is written onto the message that offered it.
        let labels = choices.iter().filter_map(|choice| choice["title"].text().or(choice["value"].text()));
        let (text, contact) =
            (labels.collect::<Vec<_>>().join("\n"), &event["conversation"]["meta"]["sender"]);
        // The values of a form have no titles.
        let choice = match choices {
            [only] => only["title"].text().and_then(|label| choice(&only["value"], label)),
            _ => None,
        };
        inbox.message(&chat, Draft { choice, ..draft(event, format!("press:{id}"), &text, contact, route) });
    }
    Some(())
}

fn draft(event: &Value, id: String, text: &str, contact: &Value, route: Route) -> Draft {
    let author = json!({
        "id": contact["id"].id(),
        "name": contact["name"],
        "phone": contact["phone_number"],
        "email": contact["email"],
    });
    let metadata = event.without(&[
        "account",
        "attachments",
        "content",
        "conversation",
        "created_at",
        "event",
        "id",
        "message_type",
        "private",
        "sender",
    ]);
    Draft { author, metadata, ..Draft::new(id, text, route) }
}

/// An event about a conversation is that conversation; any other holds it.
fn thread(event: &Value) -> &Value {
    event.get("conversation").unwrap_or(event)
}

fn chat(event: &Value) -> Option<(ConversationId, Route)> {
    let thread = thread(event);
    let accounts = [
        &event["account"]["id"],
        &thread["account"]["id"],
        &thread["account_id"],
        &thread["messages"][0]["account_id"],
    ];
    let (account, id) = (accounts.into_iter().find_map(Field::id)?, thread["id"].id()?);
    let network = thread["channel"].id().map(|channel| channel.trim_start_matches("Channel::").to_owned());
    let limit = match network.as_deref().unwrap_or_default() {
        "Whatsapp" | "Telegram" => Some(4_096),
        "FacebookPage" | "Line" => Some(2_000),
        "TwilioSms" | "Sms" => Some(1_600),
        // Instagram counts 1,000 bytes, of which a code unit takes up to three.
        "Instagram" => Some(333),
        _ => None,
    };
    Some((conversation([NAME, &account, &id])?, Route { limit, network, ..Route::new(NAME, &account, &id) }))
}

/// Whether the network behind the inbox is one of Meta's.
fn has_window(thread: &Value) -> bool {
    let contact = thread["contact_inbox"]["source_id"].text().unwrap_or_default();
    let network = thread["channel"].text().unwrap_or_default().trim_start_matches("Channel::");
    matches!(network, "Whatsapp" | "FacebookPage" | "Instagram") || contact.starts_with("whatsapp:")
}

fn is_staff(user: &Value) -> bool {
    user["type"].text().is_some_and(|kind| kind != "contact")
}

/// By a member of staff, here or in the network's own app, and not through a rule or a campaign.
fn is_by_hand(message: &Value) -> bool {
    let details = &message["content_attributes"];
    (message["sender"]["type"] == "user" || details["external_echo"] == true)
        && details["automation_rule_id"].is_null()
        && message["additional_attributes"]["campaign_id"].is_null()
}
