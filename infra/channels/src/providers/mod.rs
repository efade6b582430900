//! A folder for each provider: its settings and verification, its reading, and its sending.

mod chatwoot;
mod sendblue;
mod slack;
mod telegram;
mod twilio;
mod whatsapp;

pub(crate) use chatwoot::Chatwoot;
pub(crate) use sendblue::Sendblue;
pub(crate) use slack::Slack;
pub(crate) use telegram::Telegram;
pub(crate) use twilio::Twilio;
pub(crate) use whatsapp::WhatsApp;
