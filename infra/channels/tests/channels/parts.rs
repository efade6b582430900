//! What a part becomes on each network. tests/agents/test_parts.py holds the requests against the SDKs.

use lull_channels::{Message, Unsendable, messages};
use lull_core::host::{Outcome, Taken};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

/// Each with the longest text that it takes.
const NETWORKS: [(&str, usize); 9] = [
    ("whatsapp", 4_096),
    ("twilio", 1_600),
    ("twilio whatsapp", 1_600),
    ("telegram", 4_096),
    ("slack", 4_000),
    ("sendblue", 18_995),
    ("chatwoot WebWidget", 4_096),
    ("chatwoot Whatsapp", 4_096),
    ("chatwoot Sms", 4_096),
];

fn route(network: &str) -> Route {
    let route = match network.split_once(' ') {
        Some(("twilio", _)) => json!({ "via": "twilio", "to": "whatsapp:+2" }),
        Some((via, "group")) => json!({ "via": via, "to": "2", "group": true }),
        Some((via, network)) => json!({ "via": via, "to": "2", "network": network, "limit": 4_096 }),
        None => json!({ "via": network, "to": "2" }),
    };
    serde_json::from_value(route).unwrap()
}

fn try_plan(network: &str, part: &Value) -> Result<Vec<Message>, Unsendable> {
    let route = route(network);
    messages(channels().get(&route.via).unwrap(), &route, &serde_json::from_value(part.clone()).unwrap())
}

fn plan(network: &str, part: &Value) -> Vec<Value> {
    try_plan(network, part).unwrap().iter().map(|message| fields(&message.call)).collect()
}

/// The text or caption, wherever its provider has it.
fn text(fields: &Value) -> &str {
    let own = &fields[fields["type"].as_str().unwrap_or_default()];
    let places = [
        &own["body"]["text"],
        &own["body"],
        &own["caption"],
        &fields["text"],
        &fields["caption"],
        &fields["Body"],
    ];
    places.into_iter().find_map(Value::as_str).or(fields["content"].as_str()).unwrap_or_default()
}

fn texts(network: &str, part: &Value) -> Vec<String> {
    plan(network, part).iter().map(|fields| text(fields).to_owned()).collect()
}

fn taken(network: &str, call: &Call) -> Taken {
    let outcome = call.outcome(channels().get(&route(network).via).unwrap(), &http::Response::default());
    let Outcome::Taken(taken) = outcome else { panic!("{outcome:?}") };
    taken
}

fn has_buttons(network: &str, part: &Value) -> bool {
    taken(network, &try_plan(network, part).unwrap().pop().unwrap().call).has_buttons
}

fn choices(count: usize, id: &str, label: &str) -> Value {
    ('一'..)
        .take(count)
        .map(|mark| json!({ "id": format!("{id}{mark}"), "label": format!("{label}{mark}") }))
        .collect()
}

fn media(kind: &str, name: &str) -> Value {
    json!({ "kind": kind, "url": format!("https://shop.example/{name}") })
}

#[test]
fn markdown_is_in_each_networks_dialect_and_plain_text_in_none() {
    for (network, expected) in [
        ("whatsapp", "*Open* <9"),
        ("twilio whatsapp", "*Open* <9"),
        ("twilio", "Open <9"),
        ("sendblue", "Open <9"),
        ("telegram", "Open <9"),
        ("slack", "*Open* &lt;9"),
        ("chatwoot", "**Open** <9"),
    ] {
        assert_eq!(texts(network, &json!("**Open** <9")), [expected]);
        assert_eq!(texts(network, &json!({ "text": "**Open**", "format": "plain" })), ["**Open**"]);
        assert_eq!(texts(network, &json!("```\n```")).len(), 1);
    }
    assert_eq!(plan("slack", &json!({ "text": "a", "format": "plain" }))[0]["mrkdwn"], false);
}

#[test]
fn choices_are_buttons_up_to_each_limit_and_numbered_past_it() {
    // The most choices, and the longest id and label, less the mark that `choices` adds.
    for (network, count, id, label) in [
        ("whatsapp", 10, Some(199), Some(23)),
        ("telegram", 100, Some(61), None),
        ("slack", 100, Some(149), Some(74)),
        ("chatwoot Whatsapp", 10, None, Some(23)),
        ("chatwoot Telegram", 100, None, Some(61)),
    ] {
        let fits = |count, id: Option<usize>, label: Option<usize>| {
            let choices = choices(count, &"i".repeat(id.unwrap_or(200)), &"l".repeat(label.unwrap_or(200)));
            has_buttons(network, &json!({ "text": "Which?", "choices": choices }))
        };
        assert!(fits(count, id, label), "{network}");
        assert!(count == 100 || !fits(count + 1, id, label), "{network}");
        assert!(id.is_none_or(|id| !fits(count, Some(id + 1), label)), "{network}");
        assert!(label.is_none_or(|label| !fits(count, id, Some(label + 1))), "{network}");
    }
    let part = json!({ "text": "Which?", "choices": [{ "id": "a", "label": "**A**\n2. B" }, { "id": "b", "label": "C" }] });
    for network in ["twilio", "twilio whatsapp", "sendblue", "chatwoot", "chatwoot Email", "whatsapp group"] {
        assert_eq!(texts(network, &part), ["Which?\n\n1. **A** 2. B\n2. C"]);
        assert!(!has_buttons(network, &part));
    }
}

#[test]
fn whatsapp_makes_a_list_of_what_is_too_much_for_buttons() {
    let kind = |choices| {
        plan("whatsapp", &json!({ "text": "?", "choices": choices }))[0]["interactive"]["type"].clone()
    };
    assert_eq!(kind(choices(3, "", &"l".repeat(19))), "button");
    assert_eq!(kind(choices(3, "", &"l".repeat(20))), "list");
    assert_eq!(kind(choices(4, "", "")), "list");
    assert_eq!(kind(json!([{ "id": "a", "label": "Same" }, { "id": "b", "label": "Same" }])), Value::Null);
}

#[test]
fn a_file_that_the_provider_will_not_fetch_is_a_link() {
    for (network, kind, taken, linked) in [
        ("whatsapp", "image", "a.PNG?size=2.5", "a.gif"),
        ("whatsapp", "audio", "v1.2/speech", "a.wav"),
        ("twilio", "image", "a.gif", "a.webp"),
        ("twilio whatsapp", "file", "a.pdf", "a.zip"),
        ("telegram", "file", "a.zip", "a.docx"),
        ("slack", "image", "a.jpg", "a.svg"),
        ("sendblue", "image", "a.png", "a.png?key=1"),
    ] {
        assert_eq!(texts(network, &json!({ "media": media(kind, taken) })), [""], "{network}");
        let part = json!({ "text": "See", "media": media(kind, linked) });
        assert_eq!(texts(network, &part), [format!("See\n\nhttps://shop.example/{linked}")]);
    }
    let named =
        json!({ "media": { "kind": "file", "url": "https://shop.example/get.php", "filename": "menu.pdf" } });
    assert_eq!(texts("chatwoot", &named), ["menu.pdf: https://shop.example/get.php"]);
    assert_eq!(plan("telegram", &named)[0]["call"], "sendDocument");
}

#[test]
fn a_caption_that_does_not_fit_follows_whole() {
    let (full, over) = ("a".repeat(1_024), "a".repeat(1_025));
    for network in ["whatsapp", "telegram", "twilio whatsapp"] {
        assert_eq!(texts(network, &json!({ "text": full, "media": media("image", "a.png") })), [&*full]);
        assert_eq!(texts(network, &json!({ "text": over, "media": media("image", "a.png") })), ["", &over]);
    }
    assert_eq!(texts("whatsapp", &json!({ "text": "Hear", "media": media("audio", "a.mp3") })), ["", "Hear"]);
    assert_eq!(
        texts("twilio whatsapp", &json!({ "text": "Read", "media": media("file", "a.pdf") })),
        ["", "Read"]
    );
}

#[test]
fn the_first_message_quotes_and_the_last_has_the_buttons() {
    let part = json!({ "text": "Word. ".repeat(900), "choices": choices(2, "", ""), "replyTo": "wamid.1:unsupported" });
    let [first, .., last] = &plan("whatsapp", &part)[..] else { panic!("it was not divided") };
    assert_eq!((&first["type"], &first["context"]), (&json!("text"), &json!({ "message_id": "wamid.1" })));
    assert_eq!((&last["type"], &last["context"]), (&json!("interactive"), &Value::Null));
    assert!(text(last).len() <= 1_024);
    for network in ["telegram", "chatwoot", "slack", "twilio"] {
        assert_eq!(plan(network, &json!({ "text": "a", "replyTo": "press:1" })), plan(network, &json!("a")));
    }
}

#[test]
fn a_message_that_is_refused_can_go_as_words() {
    let part = json!({ "text": "**Here**", "media": media("image", "a.png"), "choices": choices(1, "", ""), "replyTo": "7" });
    let plainer = try_plan("telegram", &part).unwrap().remove(0).plainer.unwrap();
    let (text, entities) = (
        "Here\n\nhttps://shop.example/a.png\n\n1. 一",
        json!([{ "type": "bold", "offset": 0, "length": 4 }]),
    );
    assert_eq!(
        fields(&plainer),
        json!({ "call": "sendMessage", "chat_id": 2, "text": text, "entities": entities })
    );
    assert!(!taken("telegram", &plainer).has_buttons);
    assert!(try_plan("telegram", &json!("Here")).unwrap()[0].plainer.is_none());
}

#[test]
fn a_template_gives_way_to_its_text_where_there_is_none() {
    let part = json!({ "text": "Friday", "template": { "name": "visit", "language": "en" } });
    for network in ["twilio", "telegram", "slack", "sendblue", "chatwoot Email"] {
        assert_eq!(plan(network, &part), plan(network, &json!("Friday")));
    }
    let numbered: Value = (1..=11).map(|number| (number.to_string(), number.to_string())).collect();
    let part = json!({ "template": { "name": "visit", "language": "en", "variables": numbered } });
    let parameters: Value =
        (1..=11).map(|number| json!({ "type": "text", "text": number.to_string() })).collect();
    assert_eq!(plan("whatsapp", &part)[0]["template"]["components"][0]["parameters"], parameters);
}

#[test]
fn a_part_that_cannot_go_says_what_to_change() {
    let (bare, approved) =
        (json!({ "template": { "name": "a" } }), json!({ "template": { "name": "a", "language": "en" } }));
    for (network, part, advice) in [
        ("whatsapp", &bare, "template.language"),
        ("twilio", &bare, "starts with HX"),
        ("telegram", &approved, "give the part a text"),
        ("chatwoot", &approved, "needs a text"),
        ("twilio", &json!({ "media": media("video", &"a".repeat(1_600)) }), "shorter address"),
    ] {
        let fault = try_plan(network, part).err();
        assert!(matches!(fault, Some(Unsendable::Unfit(error)) if error.contains(advice)), "{fault:?}");
    }
}

#[test]
fn nothing_in_slacks_blocks_mentions_anyone_and_addresses_are_still_links() {
    let written = "@channel <!here> (https://a.example/?b&c). [see https://b.example now](https://c.example)";
    let blocks = |format| {
        plan("slack", &json!({ "text": written, "format": format, "choices": choices(1, "", "") }))[0]["blocks"].clone()
    };
    let text = "@channel &lt;!here&gt; (<https://a.example/?b&amp;c>). <https://c.example|see https://b.example now>";
    assert_eq!(blocks("markdown")[0]["text"], json!({ "type": "mrkdwn", "text": text, "verbatim": true }));
    assert_eq!(blocks("plain")[0]["text"]["type"], "plain_text");

    let dense = json!({ "text": "http://a ".repeat(266), "choices": choices(1, "", "") });
    assert!(plan("slack", &dense)[0]["blocks"][0]["text"]["text"].as_str().unwrap().len() <= 3_000);
}

#[test]
fn chatwoot_renders_no_label_or_variable_as_liquid() {
    let part = json!({ "text": "?", "choices": [{ "id": "a", "label": "{{contact.email}}" }] });
    assert_eq!(texts("chatwoot Email", &part), ["?\n\n1. {{ '{' }}{contact.email}}"]);
    // It leaves items alone. Outside the widget a press comes back as a text, which has to be the label.
    let items = |network| plan(network, &part)[0]["content_attributes"]["items"].clone();
    assert_eq!(items("chatwoot WebWidget"), json!([{ "title": "{{contact.email}}", "value": "a" }]));
    assert_eq!(items("chatwoot Telegram")[0]["value"], "{{contact.email}}");

    let part = json!({ "text": "?", "template": { "name": "a", "language": "en", "variables": ["`{%`"] } });
    let expected =
        json!({ "name": "a", "language": "en", "processed_params": { "body": { "1": "`{{ '{' }}%`" } } });
    assert_eq!(plan("chatwoot Whatsapp", &part)[0]["template_params"], expected);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn nothing_of_a_part_is_lost_and_every_message_fits(
        words in select(vec![0_usize, 1, 250, 260, 400, 1_020, 1_500]),
        file in prop::option::of((select(vec!["image", "audio", "video", "file"]), select(vec!["a.png", "a.pdf", "a"]))),
        (count, label) in (select(vec![0_usize, 2, 7, 30]), select(vec![0_usize, 22, 200])),
    ) {
        prop_assume!(words > 0 || file.is_some());
        let part = json!({
            "text": "Ж😀 ".repeat(words),
            "media": file.map(|(kind, name)| media(kind, name)),
            "choices": choices(count, "", &"l".repeat(label)),
        });
        for (network, limit) in NETWORKS {
            let messages = try_plan(network, &part).unwrap();
            let first_tries: Vec<_> = messages.iter().map(|message| &message.call).collect();
            let last_tries = messages.iter().map(|message| message.plainer.as_ref().unwrap_or(&message.call)).collect();
            for calls in [&first_tries, &last_tries] {
                let sent: Vec<_> = calls.iter().map(|call| fields(call)).collect();
                let (all, said) = (json!(sent).to_string(), sent.iter().map(text).collect::<String>());
                prop_assert_eq!(said.matches('Ж').count(), words, "{}", network);
                prop_assert!(file.is_none_or(|(_, name)| all.contains(&format!("shop.example/{name}"))), "{network}");
                prop_assert!(sent.iter().all(|fields| text(fields).encode_utf16().count() <= limit), "{network}");
                let has_buttons = taken(network, calls.last().unwrap()).has_buttons;
                for (number, mark) in (1..=count).zip('一'..) {
                    let line = format!("{number}. {}{mark}", "l".repeat(label));
                    prop_assert!(all.contains(mark) && has_buttons != said.contains(&line), "{network}");
                }
                for (index, call) in calls.iter().enumerate() {
                    let next = first_tries.get(index + 1).map(|next| text(&fields(next)).to_owned());
                    prop_assert_eq!(taken(network, call).next, next);
                }
            }
        }
    }
}
