//! Reads the JSON in which Terraform stores values. Attributes that the type lacks are dropped.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{CodecError, Number, Type, Value};

pub fn decode(json: &[u8], of: &Type) -> Result<Value, CodecError> {
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    // The type bounds the depth.
    deserializer.disable_recursion_limit();
    Seed(of).deserialize(&mut deserializer).map_err(|_| CodecError::Malformed)
}

#[derive(Clone, Copy)]
struct Seed<'a>(&'a Type);

#[derive(Deserialize)]
struct Typed<'a> {
    #[serde(borrow)]
    value: &'a RawValue,
    #[serde(borrow, rename = "type")]
    of: &'a RawValue,
}

impl Typed<'_> {
    fn decode(&self) -> Result<Value, CodecError> {
        let of = Type::from_json(self.of.get().as_bytes())?;
        let value = decode(self.value.get().as_bytes(), &of)?;
        Ok(Value::dynamic(of, value))
    }
}

impl<'de> DeserializeSeed<'de> for Seed<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self.0 {
            Type::String => Option::<String>::deserialize(deserializer).map(Value::from),
            Type::Bool => Option::<bool>::deserialize(deserializer).map(Value::from),
            Type::Number => Ok(Option::<&RawValue>::deserialize(deserializer)?
                .map_or(Value::Null, |digits| Value::Number(Number::from_text(digits.get())))),
            Type::Dynamic => Option::<Typed>::deserialize(deserializer)?
                .map_or(Ok(Value::Null), |typed| typed.decode().map_err(de::Error::custom)),
            _ => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for Seed<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a collection")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(of) = self.0.element(items.len())
            && let Some(item) = sequence.next_element_seed(Seed(of))?
        {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries = BTreeMap::new();
        while let Some(name) = map.next_key::<String>()? {
            match self.0.member(&name) {
                Some(of) => drop(entries.insert(name, map.next_value_seed(Seed(of))?)),
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(Value::Map(entries))
    }
}
