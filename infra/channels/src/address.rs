//! Reading a conversation's id back into what it names.

use lull_core::ConversationId;

/// E.164's longest number.
const PHONE_DIGITS: usize = 15;
/// Shorter than this, a number without a plus may well lack its country code.
const UNMISTAKABLE_DIGITS: usize = 11;

/// The parts of an id after this provider's name, without the white space around them.
pub(crate) fn parts<'a>(id: &'a ConversationId, provider: &str) -> Option<Vec<&'a str>> {
    let mut parts = id.as_str().split(':').map(str::trim);
    let parts: Vec<_> = (parts.next()? == provider).then(|| parts.collect())?;
    (!parts.contains(&"")).then_some(parts)
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits of an international number, however it was written. No country code is ever guessed.
pub(crate) fn phone(written: &str) -> Option<String> {
    // In `+44 (0)20`, the zero is dialled only from within the country.
    let digits = written.replace("(0)", "").replace([' ', '-', '.', '(', ')'], "");
    let (digits, fewest) = match digits.strip_prefix('+') {
        Some(digits) => (digits, 7),
        None => (&*digits, UNMISTAKABLE_DIGITS),
    };
    let is_whole =
        is_digits(digits) && !digits.starts_with('0') && (fewest..=PHONE_DIGITS).contains(&digits.len());
    is_whole.then(|| digits.to_owned())
}

/// The same, with its plus.
pub(crate) fn e164(written: &str) -> Option<String> {
    phone(written).map(|digits| format!("+{digits}"))
}

/// Whether it has the form of a WhatsApp user id, such as `US.1349`.
pub(crate) fn is_user_id(text: &str) -> bool {
    text.split_once('.').is_some_and(|(country, rest)| {
        country.len() == 2 && country.bytes().all(|byte| byte.is_ascii_uppercase()) && !rest.is_empty()
    })
}

/// Whether it is a name that a provider made up, and no attempt at a number.
pub(crate) fn is_opaque(text: &str) -> bool {
    !text.starts_with('+') && !text.contains(' ') && text.bytes().any(|byte| byte.is_ascii_alphabetic())
}
