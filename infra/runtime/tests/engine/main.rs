//! The engine over a queue: its stored formats, its worst case and its lost wake-ups. Races are the simulation's.
#![expect(clippy::unwrap_used, reason = "a panic is how a test's helper fails")]

mod formats;
mod history;
mod limits;
mod rejected;
mod rig;
mod stalls;
mod wakeups;
