//! What a network can show.

use std::collections::HashSet;

use lull_core::Choice;

use crate::markup::{Dialect, units};

/// What a network can show of one part. Lengths are UTF-16 code units, which no provider counts more of.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// How it wants its text.
    pub dialect: Dialect,
    /// The longest text.
    pub text: usize,
    /// The longest caption, which may be 0, if it takes the part's file by its address.
    pub caption: Option<usize>,
    /// Set if it can make buttons of the part's choices.
    pub buttons: Option<Buttons>,
    /// Whether it can quote a message.
    pub quotes: bool,
    /// Whether it can send the part's template.
    pub templates: bool,
}

/// What a message with buttons can hold.
#[derive(Clone, Copy, Debug)]
pub struct Buttons {
    /// The longest text.
    pub text: usize,
    /// Whether it can hold the part's file too.
    pub on_media: bool,
}

impl Layout {
    /// A network that has text and nothing else.
    pub const fn text(dialect: Dialect, text: usize) -> Self {
        Self { dialect, text, caption: None, buttons: None, quotes: false, templates: false }
    }
}

/// Whether there are at most `count` labels, each of at most `length`, and no two alike.
pub(crate) fn labels_fit(choices: &[Choice], count: usize, length: usize) -> bool {
    let mut seen = HashSet::new();
    choices.len() <= count
        && choices.iter().all(|Choice { label, .. }| units(label) <= length && seen.insert(label))
}
