//! What the adaptive wait reads: the shape of a message, and its sender's earlier gaps.

use libm::{exp, log};
use minicbor::{Decode, Encode};

use super::{Share, arrived_by};

/// A gap of this many seconds is half quick; shorter ones count for more.
const QUICK_GAP: f64 = 8.0;
/// Gaps are read within these bounds, in seconds: past them, one is like another.
const GAPS: (f64, f64) = (0.3, 60.0);
/// Lengths are read up to this many characters.
const LONG_TEXT: usize = 120;

// Someone new is taken for an average person, on the strength of a few gaps.
const AVERAGE_HASTE: f64 = 0.2;
const AVERAGE_QUICK_GAP: f64 = 7.4;
const PRIOR_GAPS: u8 = 3;
/// Habits follow about this many of the latest gaps.
const MEMORY: u8 = 20;

/// One person's way of typing, learnt from the gaps between their own messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub struct Habits {
    #[n(0)]
    gaps: u8,
    /// The share of gaps that were quick.
    #[n(1)]
    haste: Share,
    /// The geometric mean of the quick gaps.
    #[n(2)]
    quick_gap_ms: u16,
}

/// The inputs of each part of the [`Model`](super::Model), in the order of its weights.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Cues {
    /// One, the gap before the message, and its length.
    pub continues: [f64; 3],
    /// One, whether it asks a question, the sender's haste, and the gap before it.
    pub goes_on: [f64; 4],
    /// One, its length, the sender's haste, and their usual quick gap.
    pub next_gap: [f64; 4],
}

impl Default for Habits {
    fn default() -> Self {
        Self {
            gaps: PRIOR_GAPS,
            haste: Share::new(AVERAGE_HASTE),
            quick_gap_ms: (AVERAGE_QUICK_GAP * 1000.0) as u16,
        }
    }
}

impl Habits {
    /// Learns from a message sent `gap` seconds after the person's last, and returns its cues.
    ///
    /// Every cue but the question is a logarithm, which is zero for an ordinary message.
    pub fn observe(&mut self, text: &str, gap: Option<f64>) -> Cues {
        if let Some(gap) = gap {
            self.learn(gap);
        }
        let gap = log(gap.unwrap_or(GAPS.1).clamp(1.0, GAPS.1) / 20.0);
        let length = log(length(text).max(1) as f64 / 20.0);
        let question = f64::from(asks(text));
        let haste = log(self.haste.get().max(0.01) / AVERAGE_HASTE);
        let quick_gap = log(self.quick_gap() / AVERAGE_QUICK_GAP);
        Cues {
            continues: [1.0, gap, length],
            goes_on: [1.0, question, haste, gap],
            next_gap: [1.0, length, haste, quick_gap],
        }
    }

    fn learn(&mut self, gap: f64) {
        self.gaps = self.gaps.saturating_add(1).min(MEMORY);
        let gaps = f64::from(self.gaps);
        let quickness = 1.0 - arrived_by(gap, QUICK_GAP);
        let haste = self.haste.get() + (quickness - self.haste.get()) / gaps;
        self.haste = Share::new(haste);

        // A gap moves the mean by its part in all the quickness seen so far.
        let weight = quickness / (haste * gaps + 0.5);
        let step = log(gap.clamp(GAPS.0, GAPS.1) / self.quick_gap());
        self.quick_gap_ms = (self.quick_gap() * exp(weight * step) * 1000.0).round() as u16;
    }

    fn quick_gap(self) -> f64 {
        (f64::from(self.quick_gap_ms) / 1000.0).max(GAPS.0)
    }
}

/// Roughly the keystrokes in a text: a Chinese, Japanese or Korean character takes about three.
fn length(text: &str) -> usize {
    let keystrokes = |c| match c {
        '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' => 3,
        // An accent counts the same whether or not it is composed with its letter.
        '\u{300}'..='\u{36f}' => 0,
        _ => 1,
    };
    let length: usize = text.trim().chars().take(LONG_TEXT).map(keystrokes).sum();
    length.min(LONG_TEXT)
}

/// Whether a question mark, of any script, closes a sentence of the text.
pub(super) fn asks(text: &str) -> bool {
    text.char_indices().any(|(at, mark)| {
        let (before, after) = (&text[..at], &text[at + mark.len_utf8()..]);
        match mark {
            // One that runs on is the query of a link.
            '?' => !after.starts_with(|c: char| c.is_ascii_alphanumeric()),
            // Greek keyboards type their question mark as a semicolon.
            ';' => before.ends_with(|c| matches!(c, '\u{370}'..='\u{3ff}')),
            '？' | '﹖' | '؟' | '\u{37e}' | '՞' | '፧' | '‽' | '⁇' | '⁈' | '⁉' | '❓' | '❔' => {
                true
            }
            _ => false,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn questions_are_found_in_any_script() {
        let questions = [
            "is it open?",
            "is it open?! 🙂",
            "is it open? thanks",
            "¿abren hoy?",
            "今天营业吗？",
            "今天营业吗?谢谢",
            "هل أنتم مفتوحون؟",
            "είστε ανοιχτά;",
            "Բա՞ց եք",
        ];
        for text in questions {
            assert!(asks(text), "{text}");
        }
        for text in ["", "it is open", "one; two;", "see a.example/?q=1", "今天营业"] {
            assert!(!asks(text), "{text}");
        }
    }

    #[test]
    fn length_counts_keystrokes_and_not_bytes_or_words() {
        assert_eq!(length(" привет "), length("privet"));
        assert_eq!(length("cafe\u{301}"), length("caf\u{e9}"));
        assert_eq!(length("你好"), 6);
        assert_eq!(length(&"好".repeat(1000)), LONG_TEXT);
    }

    #[test]
    fn habits_settle_on_the_gaps_within_bursts() {
        let mut habits = Habits::default();
        for gap in [2.0, 600.0].repeat(50) {
            habits.observe("so", Some(gap));
        }
        assert!((habits.quick_gap() - 2.0).abs() < 0.1, "{habits:?}");
        assert!((habits.haste.get() - 0.47).abs() < 0.03, "{habits:?}");
    }
}
