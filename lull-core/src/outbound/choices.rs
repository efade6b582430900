//! Understanding an answer to the choices last offered.

use serde::{Deserialize, Serialize};

use crate::inbox::Received;
use crate::{Choice, Content};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Choices {
    offered: Vec<Choice>,
    /// They were shown as numbered lines, or may have been.
    numbered: bool,
}

impl Choices {
    /// Takes note of a part that has been said. Choices stand until the subject changes.
    pub(super) fn offer(&mut self, part: &Content, has_buttons: bool, changes_subject: bool) {
        if !part.extras.choices.is_empty() {
            *self = Self { offered: part.extras.choices.clone(), numbered: !has_buttons };
        } else if changes_subject {
            *self = Self::default();
        }
    }

    pub(super) fn resolve(&mut self, message: &mut Received) {
        let Some(pressed) = &mut message.details.choice else {
            message.details.choice = self.typed(&message.text).cloned();
            return;
        };
        // A network may have cut the label short, or not sent it back.
        if let Some(offered) = self.offered.iter().find(|offered| offered.id == pressed.id) {
            if message.text.is_empty() || message.text == pressed.label {
                message.text.clone_from(&offered.label);
            }
            pressed.label.clone_from(&offered.label);
        }
    }

    fn typed(&self, text: &str) -> Option<&Choice> {
        let text = text.trim();
        // A label comes first, since labels can be numbers themselves.
        let by_label =
            self.offered.iter().find(|choice| choice.label.trim().to_lowercase() == text.to_lowercase());
        let digits = text.trim_start_matches(['#', '(']).trim_end_matches(['.', ')', '\u{fe0f}', '\u{20e3}']);
        let number = digits.parse::<usize>().ok().filter(|_| self.numbered && !digits.starts_with('+'));
        by_label.or_else(|| self.offered.get(number?.checked_sub(1)?))
    }
}
