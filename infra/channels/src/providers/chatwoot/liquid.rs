//! Chatwoot renders what it is asked to send as a Liquid template, with the contact's and the account's
//! details at hand.

/// The template that renders as this text.
pub(super) fn escape(text: &str) -> String {
    let mut template = String::with_capacity(text.len());
    // Chatwoot first wraps each pair of backticks in a raw block. One that is left over opens nothing.
    let (mut backticks, mut is_raw) = (text.matches('`').count(), false);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, characters.peek(), is_raw) {
            ('{', Some('{' | '%' | '`'), false) => template.push_str("{{ '{' }}"),
            // A raw block is still divided into tags, and so could be ended early or never.
            ('{', Some('{' | '%'), true) => template.push_str("{% endraw %}{{ '{' }}{% raw %}"),
            _ => template.push(character),
        }
        if character == '`' {
            backticks -= 1;
            is_raw = !is_raw && backticks > 0;
        }
    }
    template
}

/// The same for a template's variable, in which backticks mean nothing.
pub(super) fn escape_value(text: &str) -> String {
    text.replace('{', "{{ '{' }}")
}
