//! Reads a log of messages as spreadsheets and helpdesks export them.

mod clues;
mod columns;
mod json;
mod own;
mod rows;
mod sides;
mod table;
mod time;
mod words;

use std::path::Path;

use anyhow::{Context, Result, ensure};

use self::columns::Column;
use self::rows::Rows;
use self::sides::SideOptions;
use self::time::{DateOrder, TimeUnit};
use super::traffic::Traffic;
use crate::files;

/// How to read a log, where it does not speak for itself.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Reading the log")]
pub struct LogOptions {
    /// Where to find conversation, sender, to, time, text, date, role, direction, type or id,
    /// as in time="Sent on"
    #[arg(long = "column", value_name = "FIELD=NAME")]
    columns: Vec<Column>,
    #[command(flatten)]
    sides: SideOptions,
    /// How to read a date such as 01/02/2024, when no row settles it
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// What a time that is a bare number counts, when its size does not tell
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<TimeUnit>,
}

impl LogOptions {
    /// Reads the log at `path`, or standard input for `-`.
    pub fn read(&self, path: &Path) -> Result<Traffic> {
        // Only a text's length and punctuation matter, so a byte of another encoding does no harm.
        let traffic = self.parse(&String::from_utf8_lossy(&files::read(path)?));
        traffic.with_context(|| format!("cannot read {}", path.display()))
    }

    fn parse(&self, text: &str) -> Result<Traffic> {
        ensure!(!text.starts_with("PK\u{3}\u{4}"), "this is a workbook or an archive; save it as CSV");
        let mut rows = Rows::default();
        if is_json(text) {
            json::read(text, &self.columns, &mut rows)?;
        } else {
            table::read(text, &self.columns, &mut rows)?;
        }
        rows.finish(self)
    }
}

/// The second line counts too, so that a stray first line is reported as the bad JSON that it is.
fn is_json(text: &str) -> bool {
    let mut starts =
        text.lines().map(|line| line.trim_start_matches(|c: char| c == '[' || c.is_whitespace()));
    let first = starts.find(|start| !start.is_empty()).unwrap_or_default();
    first.starts_with('{') || starts.next().is_some_and(|second| second.starts_with("{\""))
}

#[cfg(test)]
mod tests;
