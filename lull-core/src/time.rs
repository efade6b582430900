//! Instants and durations in whole milliseconds, which can be stored and compared across machines.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use minicbor::{Decode, Encode};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, de};

/// Milliseconds since the Unix epoch.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    Encode,
    Decode,
)]
#[cbor(transparent)]
pub struct Timestamp(pub u64);

/// A duration. Reads from a number of milliseconds or a string such as `"30s"`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Encode, Decode)]
#[cbor(transparent)]
pub struct Millis(pub u64);

impl Timestamp {
    /// The end of the year 9999.
    pub const MAX: Self = Self(253_402_300_799_999);

    /// Brings a time that a fast clock gave back to the present.
    pub(crate) fn rewind(&mut self, now: Self) {
        *self = now.min(*self);
    }
}

impl Millis {
    /// The longest duration that is read: ten years.
    pub const MAX: Self = Self::days(3_650);

    /// That many seconds.
    pub const fn seconds(count: u64) -> Self {
        Self(count * 1_000)
    }

    /// That many minutes.
    pub const fn minutes(count: u64) -> Self {
        Self::seconds(count * 60)
    }

    /// That many hours.
    pub const fn hours(count: u64) -> Self {
        Self::minutes(count * 60)
    }

    /// That many days.
    pub const fn days(count: u64) -> Self {
        Self::hours(count * 24)
    }

    /// The wait after this many failures in a row: 1 s, and twice as long each time, up to 30 s.
    pub(crate) fn backoff(failures: u32, roll: u64) -> Self {
        let longest = Self::seconds((1 << failures.saturating_sub(1).min(5)).min(30));
        // Those who failed together should not all come back together.
        Self(longest.0 - roll % (longest.0 / 4))
    }
}

impl Add<Millis> for Timestamp {
    type Output = Self;

    fn add(self, duration: Millis) -> Self {
        Self(self.0.saturating_add(duration.0))
    }
}

/// The time since an earlier instant, or zero if it is later.
impl Sub for Timestamp {
    type Output = Millis;

    fn sub(self, earlier: Self) -> Millis {
        Millis(self.0.saturating_sub(earlier.0))
    }
}

impl From<Millis> for Duration {
    fn from(duration: Millis) -> Self {
        Self::from_millis(duration.0)
    }
}

impl fmt::Display for Millis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration((*self).into()).fmt(f)
    }
}

/// RFC 3339, or epoch seconds or milliseconds.
impl FromStr for Timestamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Scalar::read(text).sender_instant()
    }
}

impl FromStr for Millis {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Scalar::read(text).duration()
    }
}

impl<'de> Deserialize<'de> for Millis {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Scalar::deserialize(deserializer)?.duration().map_err(de::Error::custom)
    }
}

impl JsonSchema for Millis {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "Milliseconds, or a string such as \"30s\", \"5m\" or \"1d\".",
            "type": ["integer", "string"],
            "minimum": 0,
            "maximum": Self::MAX.0,
        })
    }
}

/// A time or duration as it was written. Gateways often quote their numbers.
#[derive(Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub(crate) enum Scalar {
    Number(f64),
    Text(String),
}

impl Scalar {
    fn read(text: &str) -> Self {
        let text = text.trim();
        text.parse().map_or_else(|_| Self::Text(text.to_owned()), Self::Number)
    }

    fn duration(self) -> Result<Millis, String> {
        let millis = match self {
            Self::Number(millis) => millis,
            Self::Text(text) => {
                humantime::parse_duration(&text)
                    .map_err(|_| "must be milliseconds or a duration such as \"30s\", \"5m\" or \"1d\"")?
                    .as_micros() as f64
                    / 1_000.0
            }
        };
        if millis.fract() != 0.0 || !(0.0..=Millis::MAX.0 as f64).contains(&millis) {
            return Err("must be a whole number of milliseconds, from 0 to ten years".into());
        }
        Ok(Millis(millis as u64))
    }

    /// The instant, with a number taken as milliseconds.
    pub(crate) fn instant(self) -> Result<Timestamp, String> {
        let millis = match self {
            Self::Number(millis) => millis.round(),
            Self::Text(text) => text
                .parse::<jiff::Timestamp>()
                .map_err(
                    |_| "must be epoch time or RFC 3339 with an offset, such as \"2027-01-02T15:04:05Z\"",
                )?
                .as_millisecond() as f64,
        };
        if !(0.0..=Timestamp::MAX.0 as f64).contains(&millis) {
            return Err("must lie between the years 1970 and 9999".into());
        }
        Ok(Timestamp(millis as u64))
    }

    /// The instant, with a number taken as seconds if as milliseconds it would precede 1973.
    pub(crate) fn sender_instant(self) -> Result<Timestamp, String> {
        match self {
            Self::Number(seconds) if seconds < 1e11 => Self::Number(seconds * 1_000.0).instant(),
            other => other.instant(),
        }
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Scalar;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number or a string")
            }

            fn visit_u64<E>(self, number: u64) -> Result<Scalar, E> {
                Ok(Scalar::Number(number as f64))
            }

            fn visit_i64<E>(self, number: i64) -> Result<Scalar, E> {
                Ok(Scalar::Number(number as f64))
            }

            fn visit_f64<E>(self, number: f64) -> Result<Scalar, E> {
                Ok(Scalar::Number(number))
            }

            fn visit_str<E>(self, text: &str) -> Result<Scalar, E> {
                Ok(Scalar::read(text))
            }
        }

        deserializer.deserialize_any(Visitor)
    }
}
