//! Terraform's type system and its JSON spelling.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::{Serialize, Serializer};

use super::{CodecError, MAX_DEPTH};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    String,
    Number,
    Bool,
    Dynamic,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Object(BTreeMap<String, Type>),
    Tuple(Vec<Type>),
}

impl Type {
    pub fn list(element: Type) -> Self {
        Self::List(Box::new(element))
    }

    pub fn map(element: Type) -> Self {
        Self::Map(Box::new(element))
    }

    /// The type of a sequence's element.
    pub fn element(&self, index: usize) -> Option<&Type> {
        match self {
            Self::List(element) | Self::Set(element) => Some(element),
            Self::Tuple(elements) => elements.get(index),
            _ => None,
        }
    }

    /// The type of a map's or an object's member.
    pub fn member(&self, name: &str) -> Option<&Type> {
        match self {
            Self::Map(element) => Some(element),
            Self::Object(attributes) => attributes.get(name),
            _ => None,
        }
    }

    pub fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    pub fn from_json(json: &[u8]) -> Result<Self, CodecError> {
        let mut deserializer = serde_json::Deserializer::from_slice(json);
        // Each level of a type takes two of JSON; `TypeSeed` counts them itself.
        deserializer.disable_recursion_limit();
        TypeSeed { depth: 0 }.deserialize(&mut deserializer).map_err(|error| {
            if error.to_string().starts_with(TOO_DEEP) { CodecError::TooDeep } else { CodecError::Malformed }
        })
    }
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::String => "string".serialize(serializer),
            Self::Number => "number".serialize(serializer),
            Self::Bool => "bool".serialize(serializer),
            Self::Dynamic => "dynamic".serialize(serializer),
            Self::List(element) => ("list", element).serialize(serializer),
            Self::Set(element) => ("set", element).serialize(serializer),
            Self::Map(element) => ("map", element).serialize(serializer),
            Self::Object(attributes) => ("object", attributes).serialize(serializer),
            Self::Tuple(elements) => ("tuple", elements).serialize(serializer),
        }
    }
}

const TOO_DEEP: &str = "too deep";

#[derive(Clone, Copy)]
struct TypeSeed {
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for TypeSeed {
    type Value = Type;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Type, D::Error> {
        if self.depth > MAX_DEPTH {
            return Err(de::Error::custom(TOO_DEEP));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for TypeSeed {
    type Value = Type;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a type")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Type, E> {
        match name {
            "string" => Ok(Type::String),
            "number" => Ok(Type::Number),
            "bool" => Ok(Type::Bool),
            "dynamic" => Ok(Type::Dynamic),
            _ => Err(E::custom("unknown type")),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Type, A::Error> {
        let inner = TypeSeed { depth: self.depth + 1 };
        let parsed = match pair.next_element::<&str>()? {
            Some("list") => pair.next_element_seed(inner)?.map(Type::list),
            Some("map") => pair.next_element_seed(inner)?.map(Type::map),
            Some("set") => pair.next_element_seed(inner)?.map(|element| Type::Set(Box::new(element))),
            Some("object" | "tuple") => pair.next_element_seed(MembersSeed(inner))?,
            _ => None,
        };
        parsed.ok_or_else(|| de::Error::custom("unknown type"))
    }
}

/// The attributes of an object or the elements of a tuple.
struct MembersSeed(TypeSeed);

impl<'de> DeserializeSeed<'de> for MembersSeed {
    type Value = Type;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Type, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for MembersSeed {
    type Value = Type;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the members of a type")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Type, A::Error> {
        std::iter::from_fn(|| elements.next_element_seed(self.0).transpose()).collect::<Result<_, _>>().map(Type::Tuple)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Type, A::Error> {
        let mut attributes = BTreeMap::new();
        while let Some(name) = entries.next_key()? {
            attributes.insert(name, entries.next_value_seed(self.0)?);
        }
        Ok(Type::Object(attributes))
    }
}
