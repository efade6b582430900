//! The hours of the day in which a person may be nudged.

use jiff::civil::Time;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// The same hours of every day, by a place's own clock. They may run past midnight.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "HoursJson", into = "HoursJson")]
pub struct Hours {
    from: Time,
    to: Time,
    zone: TimeZone,
}

/// The same hours of every day, by a place's own clock. They may run past midnight.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct HoursJson {
    /// Such as `09:00`.
    from: String,
    /// Such as `20:30`.
    to: String,
    /// An IANA name, such as `Europe/Lisbon`.
    time_zone: String,
}

impl TryFrom<HoursJson> for Hours {
    type Error = String;

    fn try_from(json: HoursJson) -> Result<Self, String> {
        let time = |key, text: &str| match text.trim() {
            "24:00" => Ok(Time::midnight()),
            text => Time::strptime("%H:%M", text)
                .map_err(|_| format!("{key} must be a time on the 24-hour clock, such as \"09:00\"")),
        };
        let (from, to) = (time("from", &json.from)?, time("to", &json.to)?);
        if from == to {
            return Err("from and to must differ; leave hours out to nudge at any time".into());
        }
        // The bundled rules, so that no file is read and every machine agrees.
        let zone = TimeZoneDatabase::bundled().get(json.time_zone.trim());
        let zone = zone.ok().filter(|zone| !zone.is_unknown());
        Ok(Self { from, to, zone: zone.ok_or("timeZone must be an IANA name, such as \"Europe/Lisbon\"")? })
    }
}

impl From<Hours> for HoursJson {
    fn from(Hours { from, to, zone }: Hours) -> Self {
        let [from, to] = [from, to].map(|time| time.strftime("%H:%M").to_string());
        Self { from, to, time_zone: zone.iana_name().unwrap_or("UTC").to_owned() }
    }
}

impl Hours {
    /// The first instant within the hours, from `time` on.
    pub(crate) fn opening(&self, time: Timestamp) -> Timestamp {
        self.next_opening(time).unwrap_or(time)
    }

    fn next_opening(&self, time: Timestamp) -> Option<Timestamp> {
        let instant = jiff::Timestamp::from_millisecond(time.0.try_into().ok()?).ok()?;
        let local = self.zone.to_datetime(instant);
        let (begun, not_over) = (local.time() >= self.from, local.time() < self.to);
        if if self.from < self.to { begun && not_over } else { begun || not_over } {
            return None;
        }
        // When clocks go back, an opening comes twice.
        let openings = [local.date(), local.date().tomorrow().ok()?].into_iter().flat_map(|day| {
            let opening = || self.zone.to_ambiguous_timestamp(day.to_datetime(self.from));
            [opening().compatible(), opening().later()]
        });
        let next = openings.flatten().find(|opening| *opening > instant)?;
        next.as_millisecond().try_into().ok().map(Timestamp)
    }
}
