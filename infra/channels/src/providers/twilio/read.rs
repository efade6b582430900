//! Reading Twilio's webhooks.

use lull_core::host::{News, OptOut};
use serde_json::{Value, json};

use super::keyword::keyword;
use super::send::describe;
use super::{NAME, Twilio, WHATSAPP};
use crate::draft::{DAY, Draft, choice, quote};
use crate::inbox::conversation;
use crate::payload::Field;
use crate::{Answer, Inbound, Inbox, Route};

impl Inbound for Twilio {
    fn read(&self, body: &[u8]) -> Inbox {
        // Twilio would send any other body to the person.
        let answer = Answer { content_type: "text/xml", body: "<Response/>".into() };
        let mut inbox = Inbox { answer: Some(answer), ..Inbox::default() };
        let form: Value = form_urlencoded::parse(body).collect();
        // Incoming messages have a status too.
        match form["MessageStatus"].text().or(form["SmsStatus"].text()) {
            None | Some("received" | "receiving") => inbox.attempt(|inbox| read_message(inbox, &form)),
            Some(status) => inbox.attempt(|inbox| read_status(inbox, &form, status)),
        }
        inbox
    }
}

fn read_message(inbox: &mut Inbox, form: &Value) -> Option<()> {
    let is_call_permission = form["Body"] == "VOICE_CALL_REQUEST" && form["ButtonPayload"].text().is_some();
    if form["MessageType"] == "reaction" || is_call_permission {
        return Some(());
    }
    let (line, from) = (form["To"].id()?, form["From"].id()?);
    // As with the Cloud API, a WhatsApp user's number is only an alias of their user id.
    let user_id = form["ExternalUserId"].id().filter(|_| from.starts_with(WHATSAPP));
    let person =
        user_id.map_or_else(|| from.clone(), |id| format!("{WHATSAPP}{}", id.trim_start_matches(WHATSAPP)));
    let chat = conversation([NAME, &line, &person])?;

    let media = (0..).map_while(|number| {
        let url = form[format!("MediaUrl{number}")].text()?;
        Some(json!({ "type": "media", "url": url, "contentType": form[format!("MediaContentType{number}")] }))
    });
    let location = form["Latitude"].text().map(|latitude| {
        let degrees = |written: Option<&str>| written?.parse::<f64>().ok();
        json!({
            "type": "location",
            "latitude": degrees(Some(latitude)),
            "longitude": degrees(form["Longitude"].text()),
            "name": form["Label"],
            "address": form["Address"],
        })
    });
    let mut metadata = form.without(&[
        "AccountSid",
        "ApiVersion",
        "Body",
        "From",
        "MessageSid",
        "NumMedia",
        "NumSegments",
        "ProfileName",
        "SmsMessageSid",
        "SmsSid",
        "SmsStatus",
        "To",
    ]);
    metadata.retain(|name, _| !name.starts_with("MediaUrl") && !name.starts_with("MediaContentType"));
    // The body of a pick from a list is its id, and a form that was filled in has none.
    let places = ["ListTitle", "ButtonText", "Body", "FlowData", "InteractiveData"];
    let text = places.into_iter().find_map(|place| form[place].text()).unwrap_or_default();
    let draft = Draft {
        author: json!({
            "id": person,
            "phone": from.find('+').map(|plus| &from[plus..]),
            "name": form["ProfileName"],
        }),
        attachments: media.chain(location).collect(),
        metadata,
        alias: conversation([NAME, &line, &from]),
        choice: choice(&form["ListId"], text).or_else(|| choice(&form["ButtonPayload"], text)),
        quote: quote(&form["OriginalRepliedMessageSid"]),
        keyword: keyword(form),
        window: (from.starts_with(WHATSAPP) || from.starts_with("messenger:")).then_some(DAY),
        ..Draft::new(form["MessageSid"].id()?, text, Route::new(NAME, &line, &from))
    };
    inbox.message(&chat, draft);
    Some(())
}

fn read_status(inbox: &mut Inbox, form: &Value, status: &str) -> Option<()> {
    let error = match status {
        "sent" | "delivered" | "read" => None,
        "failed" | "undelivered" | "canceled" => {
            let reason = form["ChannelStatusMessage"].text().or(form["ErrorMessage"].text());
            Some(describe(form["ErrorCode"].text().unwrap_or(status), reason))
        }
        _ => return Some(()),
    };
    let chat = conversation([NAME, &form["From"].id()?, &form["To"].id()?])?;
    inbox.status(&chat, form["MessageSid"].id()?, error);
    match form["ErrorCode"].as_str() {
        Some("21610") => inbox.push(&chat, News::OptedOut(OptOut::Everything).into()),
        // On WhatsApp, the person has turned offers off.
        Some("63033") => inbox.push(&chat, News::OptedOut(OptOut::Unprompted).into()),
        _ => {}
    }
    Some(())
}
