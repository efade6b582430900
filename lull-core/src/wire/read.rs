//! Reading JSON that people wrote.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::Refusal;

/// A text without the byte-order mark that some editors save in front of it.
pub fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Reads a JSON object, naming the field at fault.
pub fn read_object<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Refusal> {
    let json = without_bom(json);
    // Serde would also fill a struct from an array.
    if !json.trim_ascii_start().starts_with(b"{") {
        return Err(Refusal::Malformed("expected a JSON object, starting with {".into()));
    }
    // Tracking the path allocates for each key, so only input that is known to be bad pays for it.
    serde_json::from_slice(json).map_err(|error| {
        let tracked =
            serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(json));
        let field = tracked.err().map(|error| error.path().to_string());
        let field = field.filter(|field| !matches!(field.as_str(), "." | "?"));
        let mut problem = error.to_string();
        if !error.is_data() {
            // A caller that reads many lines knows better which line this is.
            problem = format!("not valid JSON: {}", problem.replace(" at line 1 column ", " at column "));
        } else if let Some(position) = problem.rfind(" at line ") {
            problem.truncate(position);
        }
        match field {
            Some(field) => Refusal::invalid(field, problem),
            None => Refusal::Malformed(problem),
        }
    })
}

/// A struct that is read from an object alone.
struct Object<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Keys<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Keys<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object, in braces")
            }

            fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(keys))
            }
        }

        deserializer.deserialize_map(Keys(PhantomData)).map(Self)
    }
}

pub(crate) fn object<'de, T: Deserialize<'de>, D: Deserializer<'de>>(value: D) -> Result<T, D::Error> {
    Object::deserialize(value).map(|object| object.0)
}

pub(crate) fn object_or_null<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    value: D,
) -> Result<Option<T>, D::Error> {
    Ok(Option::<Object<T>>::deserialize(value)?.map(|object| object.0))
}

/// Tells a `null` from a key that was left out.
pub(crate) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    value: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

/// An object that turns a feature on, or a `null` that turns it off.
pub(crate) fn feature<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    value: D,
) -> Result<Option<Option<T>>, D::Error> {
    object_or_null(value).map(Some)
}

/// `null` is as good as a key left out.
pub(crate) fn or_default<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(
    value: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(value)?.unwrap_or_default())
}

/// For a key that gateways use in senses of their own: any other shape is passed over, like an unknown key.
pub(crate) fn if_ours<'de, T: DeserializeOwned, D: Deserializer<'de>>(
    value: D,
) -> Result<Option<T>, D::Error> {
    let value = Value::deserialize(value)?;
    Ok(if value.is_array() { None } else { T::deserialize(value).ok() })
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
