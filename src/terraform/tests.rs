use fastrand::Rng;

use super::{CodecError, Number, Type, Value, msgpack, state_json};

fn random_type(random: &mut Rng, depth: usize) -> Type {
    let mut inner = || random_type(&mut random.fork(), depth + 1);
    let (a, b) = if depth < 4 { (inner(), inner()) } else { (Type::String, Type::Bool) };
    match random.usize(..9) {
        0 => Type::String,
        1 => Type::Number,
        2 => Type::Bool,
        3 => Type::Dynamic,
        4 => Type::list(a),
        5 => Type::Set(Box::new(a)),
        6 => Type::map(a),
        7 => Type::Tuple(vec![a, b]),
        _ => Type::Object([("a".to_owned(), a), ("é\"".to_owned(), b)].into()),
    }
}

fn random_value(random: &mut Rng, of: &Type) -> Value {
    match (random.usize(..10), of) {
        (0, _) => Value::Null,
        (1, _) => Value::Unknown,
        (_, Type::String) => (0..random.usize(..40)).map(|_| random.char(..)).collect::<String>().into(),
        (_, Type::Bool) => random.bool().into(),
        (2..5, Type::Number) => (random.i64(..) >> random.u32(..64)).into(),
        (5..7, Type::Number) => Value::Number(Number::Float(random.f64())),
        (_, Type::Number) => Value::Number(Number::Decimal(format!("{}.1", random.u128(..)))),
        (_, Type::Dynamic) => {
            let concrete = Type::Tuple(vec![random_type(random, 4)]);
            let value = random_value(random, &concrete);
            Value::dynamic(concrete, value)
        }
        (_, Type::List(of) | Type::Set(of)) => {
            Value::List((0..random.usize(..3)).map(|_| random_value(random, of)).collect())
        }
        (_, Type::Map(of)) => (0..random.usize(..3)).map(|at| (at.to_string(), random_value(random, of))).collect(),
        (_, Type::Tuple(all)) => Value::List(all.iter().map(|of| random_value(random, of)).collect()),
        (_, Type::Object(all)) => all.iter().map(|(name, of)| (name.clone(), random_value(random, of))).collect(),
    }
}

#[test]
fn values_round_trip_and_damaged_ones_decode_or_are_refused() {
    let mut random = Rng::with_seed(5);
    for _ in 0..crate::fuzz_rounds() {
        let of = random_type(&mut random, 0);
        assert_eq!(Type::from_json(&of.to_json()).as_ref(), Ok(&of));
        let value = random_value(&mut random, &of);
        let mut bytes = msgpack::encode(&value, &of).unwrap();
        assert_eq!(msgpack::decode(&bytes, &of), Ok(value));
        assert!(msgpack::decode(&bytes[..bytes.len() - 1], &of).is_err());
        let at = random.usize(..bytes.len());
        bytes[at] = random.u8(..);
        if let Ok(damaged) = msgpack::decode(&bytes, &of) {
            assert!(msgpack::encode(&damaged, &of).is_ok());
        }
    }
}

#[test]
fn a_refined_unknown_is_unknown() {
    assert_eq!(msgpack::decode(&[0xc7, 3, 12, 0x81, 1, 0xc2], &Type::String), Ok(Value::Unknown));
}

#[test]
fn a_claimed_length_allocates_nothing_and_nesting_is_bounded() {
    assert_eq!(msgpack::decode(&[0xdd, 0xff, 0xff, 0xff, 0xff], &Type::list(Type::Bool)), Err(CodecError::Malformed));
    let deep = format!("{}\"bool\"{}", "[\"list\",".repeat(100_000), "]".repeat(100_000));
    assert_eq!(Type::from_json(deep.as_bytes()), Err(CodecError::TooDeep));
}

#[test]
fn stored_numbers_stay_exact_and_unknown_attributes_are_dropped() {
    let of = Type::Object([("kept".to_owned(), Type::Dynamic)].into());
    let json = br#"{"gone": [1], "kept": {"value": [0.1, 18446744073709551617, 3], "type": ["list", "number"]}}"#;
    let decimal = |text: &str| Value::Number(Number::Decimal(text.to_owned()));
    let numbers = Value::List(vec![decimal("0.1"), decimal("18446744073709551617"), 3.into()]);
    assert_eq!(
        state_json::decode(json, &of),
        Ok(Value::object([("kept", Value::dynamic(Type::list(Type::Number), numbers))]))
    );
}
