//! The times in a log. What a number or `01/02/2024` means is settled by the whole column.

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use jiff::civil::{Date, Time};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use lull_core::Timestamp;

const DATES: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%a, %d %b %Y",
    "%A, %B %d, %Y",
];
const DAY_FIRST: &[&str] = &["%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y"];
const MONTH_FIRST: &[&str] = &["%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y"];
const TIMES: &[&str] = &["%I:%M:%S%.f %p", "%H:%M:%S%.f", "%I:%M %p", "%H:%M"];

const DAY_MS: f64 = 86_400_000.0;
/// 1970 and 2100, in the days that spreadsheets count.
const SHEET_DAYS: (f64, f64) = (25_569.0, 73_051.0);
const LATEST_MS: f64 = Timestamp::MAX.0 as f64;

/// Which comes first in a date such as 01/02/2024.
#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum DateOrder {
    /// Day, month, year
    Dmy,
    /// Month, day, year
    Mdy,
}

/// What a time that is a bare number counts.
#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum TimeUnit {
    /// Days, as in a spreadsheet
    Days,
    /// Seconds
    S,
    /// Milliseconds
    Ms,
    /// Microseconds
    Us,
    /// Nanoseconds
    Ns,
}

#[derive(Debug, Clone, Copy)]
enum Stamp {
    Exact(i64),
    Number(f64),
    Either { dmy: Option<i64>, mdy: Option<i64> },
}

/// The times of a log, in the order of its rows.
#[derive(Debug, Default)]
pub struct TimeColumn {
    stamps: Vec<(u64, Stamp)>,
    /// The first date that reads two ways, to show to the user.
    ambiguous: Option<(u64, String)>,
    /// Whether the column's name says that it holds milliseconds.
    pub named_ms: bool,
}

impl TimeColumn {
    pub fn push(&mut self, line: u64, text: &str) -> Result<()> {
        let stamp = stamp(text).with_context(|| {
            let text: String = text.chars().take(60).collect();
            format!("{text:?} is not a date with a time of day; write it like 2024-03-15 14:30:05")
        })?;
        if matches!(stamp, Stamp::Either { dmy: Some(a), mdy: Some(b) } if a != b) {
            self.ambiguous.get_or_insert_with(|| (line, text.to_owned()));
        }
        self.stamps.push((line, stamp));
        Ok(())
    }

    /// Every time, in epoch milliseconds.
    pub fn resolve(self, order: Option<DateOrder>, unit: Option<TimeUnit>) -> Result<Vec<u64>> {
        let order = order.map_or_else(|| self.date_order(), Ok)?;
        let unit = unit.map_or_else(|| self.unit(), Ok)?;
        let resolve = |&(line, stamp): &(u64, Stamp)| {
            let ms = match (stamp, order) {
                (Stamp::Exact(ms), _) => ms as f64,
                (Stamp::Number(number), _) => unit.to_ms(number),
                (Stamp::Either { dmy: Some(ms), .. }, DateOrder::Dmy)
                | (Stamp::Either { mdy: Some(ms), .. }, DateOrder::Mdy) => ms as f64,
                (_, DateOrder::Dmy) => bail!("line {line}: the date does not read day first"),
                (_, DateOrder::Mdy) => bail!("line {line}: the date does not read month first"),
            };
            if !(0.0..=LATEST_MS).contains(&ms) {
                bail!("line {line}: the time is before 1970 or after 9999");
            }
            Ok(ms.round() as u64)
        };
        self.stamps.iter().map(resolve).collect()
    }

    fn date_order(&self) -> Result<DateOrder> {
        let settled = self.stamps.iter().find_map(|(_, stamp)| match stamp {
            Stamp::Either { mdy: None, .. } => Some(DateOrder::Dmy),
            Stamp::Either { dmy: None, .. } => Some(DateOrder::Mdy),
            _ => None,
        });
        if let (None, Some((line, text))) = (settled, &self.ambiguous) {
            bail!(
                "line {line}: {text:?} could have the day or the month first, and no other row \
                 settles it; pass --date-order dmy or --date-order mdy"
            );
        }
        Ok(settled.unwrap_or(DateOrder::Dmy))
    }

    /// The one unit in which the numbers are plausible dates.
    fn unit(&self) -> Result<TimeUnit> {
        let numbers = self.stamps.iter().filter_map(|&(line, stamp)| match stamp {
            Stamp::Number(number) => Some((line, number)),
            _ => None,
        });
        let Some((first_line, first)) = numbers.clone().next() else {
            return Ok(TimeUnit::Ms);
        };
        let whole = numbers.clone().all(|(_, number)| number.fract() == 0.0);
        let unit_of = |number: f64| match number {
            1e17.. => Some(TimeUnit::Ns),
            1e14.. => Some(TimeUnit::Us),
            1e11.. => Some(TimeUnit::Ms),
            1e8.. => Some(TimeUnit::S),
            _ if !whole && (SHEET_DAYS.0..SHEET_DAYS.1).contains(&number) => Some(TimeUnit::Days),
            _ => None,
        };
        let unit = unit_of(first);
        let odd = numbers.clone().find(|&(_, number)| unit_of(number) != unit);
        match (unit, odd) {
            (Some(unit), None) => Ok(unit),
            (None, _) if self.named_ms && whole => Ok(TimeUnit::Ms),
            _ => {
                let (line, number) = unit.and(odd).unwrap_or((first_line, first));
                bail!(
                    "line {line}: cannot tell what the time {number} counts; correct it, or pass --time-unit"
                )
            }
        }
    }
}

impl TimeUnit {
    fn to_ms(self, number: f64) -> f64 {
        match self {
            Self::Days if number >= SHEET_DAYS.0 => (number - SHEET_DAYS.0) * DAY_MS,
            Self::Days => number * DAY_MS,
            Self::S => number * 1e3,
            Self::Ms => number,
            Self::Us => number / 1e3,
            Self::Ns => number / 1e6,
        }
    }
}

fn stamp(text: &str) -> Option<Stamp> {
    if let Ok(number) = text.replacen(',', ".", 1).parse() {
        return Some(Stamp::Number(number));
    }
    if let Some(ms) = iso(text).or_else(|| rfc_2822(text)) {
        return Some(Stamp::Exact(ms));
    }
    // Spreadsheets put a no-break space before AM and PM.
    let text = text.replace(char::is_whitespace, " ");
    match (spelled(&text, DAY_FIRST), spelled(&text, MONTH_FIRST)) {
        (None, None) => spelled(&text, DATES).map(Stamp::Exact),
        (dmy, mdy) => Some(Stamp::Either { dmy, mdy }),
    }
}

fn iso(text: &str) -> Option<i64> {
    let pieces = Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
    epoch_ms(pieces.date(), pieces.time()?, offset)
}

fn rfc_2822(text: &str) -> Option<i64> {
    Some(DateTimeParser::new().parse_timestamp(text).ok()?.as_millisecond())
}

/// A date in one of `formats`, then a time of day, then perhaps a zone.
fn spelled(text: &str, formats: &[&str]) -> Option<i64> {
    let (date, rest) =
        prefix(text, formats, |parsed| parsed.to_date().ok().filter(|date| date.year() >= 1970))?;
    let rest = rest.trim_start_matches([' ', ',', 'T']).trim_start_matches("at ");
    let (time, zone) = prefix(rest, TIMES, |parsed| parsed.to_time().ok())?;
    let offset = match zone.trim().trim_start_matches("UTC").trim_start_matches("GMT") {
        "" | "Z" => Offset::UTC,
        zone => {
            ["%z", "%:::z"].iter().find_map(|format| BrokenDownTime::parse(format, zone).ok()?.offset())?
        }
    };
    epoch_ms(date, time, offset)
}

fn prefix<'a, T>(
    text: &'a str,
    formats: &[&str],
    read: impl Fn(BrokenDownTime) -> Option<T>,
) -> Option<(T, &'a str)> {
    formats.iter().find_map(|format| {
        let (parsed, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
        Some((read(parsed)?, text.get(length..)?))
    })
}

fn epoch_ms(date: Date, time: Time, offset: Offset) -> Option<i64> {
    let timestamp = offset.to_timestamp(date.to_datetime(time)).ok()?;
    Some(timestamp.as_millisecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 15 March 2024, 14:30:05 UTC.
    const MOMENT: u64 = 1_710_513_005_000;

    fn read(texts: &[&str], order: Option<DateOrder>) -> Result<Vec<u64>> {
        let mut column = TimeColumn::default();
        for (line, text) in (1..).zip(texts) {
            column.push(line, text)?;
        }
        column.resolve(order, None)
    }

    fn refusal(texts: &[&str]) -> String {
        read(texts, None).unwrap_err().to_string()
    }

    #[test]
    fn every_spelling_of_a_moment_reads_the_same() {
        for text in [
            "2024-03-15T14:30:05Z",
            "2024-03-15 14:30:05",
            "2024-03-15T11:30:05.000-03:00",
            "2024-03-15 14:30:05 UTC",
            "2024-03-15 15:30:05 +0100",
            "2024-03-15 2:30:05 PM",
            "2024/03/15 14:30:05",
            "15/03/2024 14:30:05",
            "15/03/24, 14:30:05",
            "3/15/2024 2:30:05\u{202f}PM",
            "15.03.2024 14:30:05",
            "15-Mar-24 14:30:05",
            "March 15, 2024 at 2:30:05 pm",
            "Fri, 15 Mar 2024 14:30:05 GMT",
            "Fri, 15 Mar 2024 14:30:05 +0000",
            "Fri, 15 Mar 2024 07:30:05 PDT",
            "1710513005",
            "1710513005.000200",
            "1710513005000",
            "1710513005000000",
            "45366.604224537",
            "45366,604224537",
        ] {
            assert_eq!(read(&[text], None).unwrap(), [MOMENT], "{text}");
        }
    }

    #[test]
    fn one_row_settles_the_order_of_day_and_month() {
        let times = read(&["03/04/2024 14:30:05", "03/15/2024 14:30:05"], None).unwrap();
        assert_eq!(times, [MOMENT - 11 * 86_400_000, MOMENT]);
    }

    #[test]
    fn an_ambiguous_date_needs_the_option() {
        let text = ["03/04/2024 14:30:05"];
        assert!(refusal(&text).contains("--date-order"));
        let times = read(&text, Some(DateOrder::Dmy)).unwrap();
        assert_eq!(times, [MOMENT + 19 * 86_400_000]);
    }

    #[test]
    fn a_row_that_disagrees_with_the_others_is_named() {
        assert!(refusal(&["15/03/2024 14:30:05", "03/16/2024 14:30:05"]).starts_with("line 2"));
        assert!(refusal(&["1710513005", "1710513005000"]).starts_with("line 2"));
    }

    #[test]
    fn what_is_no_moment_is_refused() {
        assert!(refusal(&["12.5"]).contains("--time-unit"));
        for text in ["2024-03-15", "14:30:05", "31/02/2024 10:00:00", "NaN", "inf", "-5", ""] {
            assert!(read(&[text], None).is_err(), "{text}");
        }
    }
}
