//! How wire types are stored, kept apart from them so that changing the API changes no record.

use minicbor::data::Type;
use minicbor::{Decode, Decoder, Encode, Encoder, decode, encode};

use super::is_default;
use crate::host::OptOut;
use crate::inbox::Details;
use crate::outbound::Choices;
use crate::{
    Cause, Content, DropReason, Extras, FailureReason, Interruption, Json, Need, Overrides, Role,
    SessionStatus, TurnReason,
};

/// Implements both traits, from how to write `$value` and how to read one back.
macro_rules! codec {
    ($type:ty, |$value:ident, $e:ident| $write:expr, |$d:ident| $read:expr) => {
        impl<C> Encode<C> for $type {
            fn encode<W: encode::Write>(
                &self,
                $e: &mut Encoder<W>,
                _: &mut C,
            ) -> Result<(), encode::Error<W::Error>> {
                let $value = self;
                $write.ok()
            }
        }

        impl<C> Decode<'_, C> for $type {
            fn decode($d: &mut Decoder<'_>, _: &mut C) -> Result<Self, decode::Error> {
                $read
            }
        }
    };
}

macro_rules! numbered {
    ($($type:ident { $($number:literal: $variant:ident),* })*) => {$(
        codec!($type, |value, e| e.u8(match value { $($type::$variant => $number),* })?, |d| match d.u8()? {
            $($number => Ok($type::$variant),)*
            other => Err(decode::Error::unknown_variant(other.into())),
        });
    )*};
}

numbered! {
    Cause { 0: Reply, 1: Interim, 2: Operator, 3: Business, 4: Fallback }
    DropReason { 0: Duplicate, 1: Paused, 2: Blocked, 3: OptedOut, 4: Keyword, 5: NotMentioned }
    FailureReason { 0: AgentTimeout, 1: DeliveryFailed, 2: TurnLimit, 3: HandoffUnanswered, 4: Unpublishable }
    Interruption { 0: Message, 1: Takeover, 2: DeliveryFailed }
    OptOut { 0: Unprompted, 1: Everything }
    Role { 0: Person, 1: Operator, 2: Business, 3: Agent }
    SessionStatus { 0: Active, 1: Expired }
    TurnReason { 0: Quiet, 1: MaxWait, 2: Full, 3: Reset }
}

/// What is seldom there is stored as its JSON, which already has to stay readable from release to release.
macro_rules! as_json {
    ($($type:ty),*) => {$(
        codec!(
            $type,
            |value, e| e.str(&serde_json::to_string(value).map_err(encode::Error::custom)?)?,
            |d| serde_json::from_str(d.str()?).map_err(decode::Error::custom)
        );
    )*};
}

as_json!(Choices, Details, Extras, Need, Overrides);

codec!(Json, |json, e| e.str(json.as_str())?, |d| Json::restore(d.str()?).map_err(decode::Error::custom));

codec!(
    Content,
    |part, e| if is_default(&part.extras) {
        e.str(&part.text)?
    } else {
        e.encode((&part.text, &part.extras))?
    },
    |d| match d.datatype()? {
        Type::String => Ok(d.str()?.into()),
        _ => d.decode().map(|(text, extras)| Content { text, extras }),
    }
);
