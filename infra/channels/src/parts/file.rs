//! Telling a file's type without fetching it.

use lull_core::Media;

/// Whether the file is of one of these types, or does not say. A type is an extension or a MIME subtype.
pub(crate) fn may_be(media: &Media, types: &[&str]) -> bool {
    file_type(media).is_none() || file_is(media, types)
}

/// Whether it says that it is of one of these types.
pub(crate) fn file_is(media: &Media, types: &[&str]) -> bool {
    file_type(media).is_some_and(|own| types.iter().any(|name| name.eq_ignore_ascii_case(own)))
}

/// An address says least, since it may end in the name of a script.
fn file_type(media: &Media) -> Option<&str> {
    let subtype =
        media.mime.as_deref().and_then(|mime| Some(mime.split(';').next()?.split_once('/')?.1.trim()));
    let path = media.url.split(['?', '#']).next().and_then(|url| url.splitn(4, '/').nth(3));
    subtype.or_else(|| extension(media.filename.as_deref()?)).or_else(|| extension(path?))
}

/// What follows a name's last dot, if it looks like an extension.
pub(crate) fn extension(name: &str) -> Option<&str> {
    let (_, end) = name.rsplit_once('.')?;
    let is_word = end.bytes().all(|byte| byte.is_ascii_alphanumeric()) && end.contains(char::is_alphabetic);
    (is_word && end.len() <= 5).then_some(end)
}
