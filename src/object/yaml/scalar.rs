//! What a scalar means to kubectl, whose YAML is close to version 1.1.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use granit_parser::{ScalarStyle, Tag};

use crate::object::Json;

pub fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Json, &'static str> {
    let Some(tag) = tag else {
        return if style == ScalarStyle::Plain { plain(text) } else { Ok(text.into()) };
    };
    match tag.suffix_in_namespace("tag:yaml.org,2002:").as_deref() {
        Some("binary") => {
            let bytes =
                STANDARD.decode(text.replace(['\n', '\r'], "")).map_err(|_| "a !!binary value is not base64")?;
            Ok(String::from_utf8_lossy(&bytes).into())
        }
        Some(wanted @ ("int" | "float" | "bool" | "null")) => match (wanted, plain(text)?) {
            ("int" | "float", value @ Json::Number(_))
            | ("bool", value @ Json::Bool(_))
            | ("null", value @ Json::Null) => Ok(value),
            _ => Err("a value does not fit its tag"),
        },
        _ => Ok(text.into()),
    }
}

fn plain(text: &str) -> Result<Json, &'static str> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Json::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" | "-.inf" | "-.Inf"
        | "-.INF" => {
            return Err("JSON has no infinite or undefined numbers; quote the value");
        }
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            let digits = text.replace('_', "");
            integer(&digits).or_else(|| float(&digits)).unwrap_or_else(|| text.into())
        }
        _ => text.into(),
    })
}

fn integer(text: &str) -> Option<Json> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    if text.starts_with('-') {
        i64::try_from(-i128::from(magnitude)).ok().map(Json::from)
    } else {
        Some(magnitude.into())
    }
}

fn float(text: &str) -> Option<Json> {
    text.chars().all(|c| c.is_ascii_digit() || "+-.eE".contains(c)).then(|| number(text.parse().ok()?)).flatten()
}

/// A whole number is an integer however it was written, as it is after kubectl's trip through JSON.
pub fn number(value: f64) -> Option<Json> {
    if value.fract() == 0.0 && value.abs() < i64::MAX as f64 {
        return Some((value as i64).into());
    }
    serde_json::Number::from_f64(value).map(Json::Number)
}
