//! A provider, whose statuses and echoes may overtake its answers. What it takes, the person has.

use std::sync::Arc;

use lull_core::Millis;
use lull_core::host::{Leave, News, OptOut, Outcome, Taken};

use super::client::{Response, tell};
use crate::log::Call;
use crate::story::SAID;
use crate::world::World;
use crate::{Fault, Service};

/// Ends a part that the relay sends as two messages.
const LONG: &str = " and so on, at such a length that one message cannot hold it all";

/// The text of a part, which no other has.
pub fn text(number: u64, is_long: bool) -> String {
    format!("{SAID}part {number:x};{}", if is_long { LONG } else { "" })
}

pub fn is_long(text: &str) -> bool {
    text.ends_with(LONG)
}

/// Makes the one call that `grant` gave leave for.
pub async fn call(
    world: &Arc<World>,
    Leave { send, piece }: Leave,
    grant: &Response,
    by_relay: bool,
) -> Outcome {
    // A slow try goes on to whatever part is next by then, which need not have been there as it began.
    let announced = world.log.lock().decision(&send.id).map_or(grant.asked, |known| known.moment);
    let (asked, granted) = (grant.asked.max(announced), grant.decided);
    let call = Call { send, piece, by_relay, asked, granted, taken: None, went_wrong: false, bounced: false };
    let (text, rest) = (call.part().text.clone(), format!("the rest of {}", call.part().text));
    let (text, next) =
        if piece > 0 { (rest, None) } else { (text.clone(), (by_relay && is_long(&text)).then_some(rest)) };
    let number = world.log.lock().calls.len();
    world.log.lock().calls.push(call);
    let go_wrong = || world.log.lock().calls[number].went_wrong = true;

    world.dawdle(Millis::seconds(1)).await;
    if world.is_down(Service::Provider) {
        return Outcome::Later { wait: None, error: "unreachable".into() };
    }
    if world.strikes(Fault::RateLimit) {
        let wait = world.chance(0.5).then(|| world.a_while(Millis::seconds(15)));
        return Outcome::Later { wait, error: "too many requests".into() };
    }
    if world.strikes(Fault::Refusal) {
        go_wrong();
        let opt_out = (by_relay && world.chance(0.2)).then_some(OptOut::Everything);
        return Outcome::Refused { error: "undeliverable".into(), opt_out };
    }
    let is_mute = world.strikes(Fault::NoAnswer);
    if !is_mute || world.chance(0.5) {
        take(world, number, text);
    }
    if is_mute {
        go_wrong();
        world.suffer(Millis::seconds(15)).await;
        return Outcome::Unknown("no answer".into());
    }
    world.dawdle(Millis::seconds(2)).await;
    let (message_id, awaits_status) = (Some(format!("p{number}")), world.story.has_webhooks);
    Outcome::Taken(Taken { message_id, awaits_status, next, has_buttons: false })
}

fn take(world: &Arc<World>, number: usize, text: String) {
    world.trace(format_args!("the provider takes p{number}: {text}"));
    let reports = world.story.has_webhooks && world.log.lock().calls[number].by_relay;
    let (taken, bounced) = (Some(world.moment()), reports && world.strikes(Fault::Bounce));
    let call = &mut world.log.lock().calls[number];
    (call.taken, call.bounced, call.went_wrong) = (taken, bounced, bounced);
    if !reports {
        return;
    }
    let message_id = format!("p{number}");
    let status = News::Status { message_id: message_id.clone(), error: bounced.then(|| "blocked".into()) };
    for news in
        [Some(status), world.chance(0.4).then_some(News::Echo { message_id, text })].into_iter().flatten()
    {
        let (sender, send) = (world.clone(), call.send.clone());
        world.agenda.spawn(async move {
            sender.dawdle(Millis::seconds(6)).await;
            tell(&sender, &send, news).await;
        });
    }
}
