//! Blocks for a built-in kind, derived from the API's schema by one naming rule and one table of exceptions.

mod adapter;
mod convert;
mod derive;
mod exceptions;
#[cfg(test)]
mod tests;

pub use adapter::{Typed, table};

use std::sync::Arc;

use crate::terraform::{Block, Nesting, Role, Type};

/// An API object type. Types that occur in many places are shared.
pub struct Structure {
    fields: Vec<Field>,
}

/// Where a type stands in the object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Depth {
    Root,
    BelowRoot,
    Deeper,
}

struct Field {
    name: String,
    api_name: String,
    description: String,
    shape: Shape,
}

enum Shape {
    Attribute { collection: Collection, scalar: Scalar, role: Role, fill: Option<&'static str> },
    Block { structure: Arc<Structure>, nesting: Nesting, is_api_list: bool },
}

#[derive(Clone, Copy, PartialEq)]
enum Collection {
    One,
    List,
    Set,
    Map,
}

#[derive(Clone, Copy, PartialEq)]
enum Scalar {
    /// An empty one is not set.
    String,
    /// An empty one is a value.
    Verbatim,
    Bool,
    Number,
    /// An integer written as a string, so that `""` can leave it unset.
    Decimal,
    /// A file mode, such as `"0644"`.
    Octal,
    /// Digits are sent as an integer.
    IntOrString,
}

impl Structure {
    pub fn block(&self, description: &str) -> Block {
        self.fields.iter().fold(Block::new(description), |block, Field { name, description, shape, .. }| match shape {
            Shape::Attribute { collection, scalar, role, .. } => {
                block.with(name, collection.of(*scalar), *role, description)
            }
            Shape::Block { structure, nesting, .. } => block.nest(name, *nesting, structure.block(description)),
        })
    }
}

impl Collection {
    fn of(self, scalar: Scalar) -> Type {
        let element = match scalar {
            Scalar::Bool => Type::Bool,
            Scalar::Number => Type::Number,
            _ => Type::String,
        };
        match self {
            Self::One => element,
            Self::List => Type::list(element),
            Self::Set => Type::Set(Box::new(element)),
            Self::Map => Type::map(element),
        }
    }
}
