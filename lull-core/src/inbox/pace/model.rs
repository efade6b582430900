//! The fitted constants of the adaptive wait.

/// Three small regressions. Each weight multiplies the [cue](super::Cues) in the same place.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Model {
    /// The log-odds that a message belongs to the same burst as the one before it.
    pub continues: [f64; 3],
    /// The log-odds that another message of the burst will follow.
    pub goes_on: [f64; 4],
    /// The logarithm of the median time, in seconds, until that message.
    pub next_gap: [f64; 4],
}

impl Model {
    /// What `lull fit` prints for the two corpora of `docs/waiting.md`.
    pub const FITTED: Self = Self {
        continues: [-1.53, -2.50, 0.98],
        goes_on: [-0.66, -0.94, 0.81, 0.21],
        next_gap: [2.22, 0.06, -0.66, 0.53],
    };

    /// The weighted sum of some cues.
    pub fn weigh<const N: usize>(weights: &[f64; N], cues: &[f64; N]) -> f64 {
        weights.iter().zip(cues).map(|(w, cue)| w * cue).sum()
    }

    /// The probability that has these log-odds.
    pub fn chance(log_odds: f64) -> f64 {
        1.0 / (1.0 + libm::exp(-log_odds))
    }
}
