//! Writes JSON values as HCL.

use serde_json::Value;

/// A string literal in which nothing is interpolated.
pub fn string(text: &str) -> String {
    let mut literal = String::from('"');
    for character in text.replace("${", "$${").replace("%{", "%%{").chars() {
        match character {
            '"' | '\\' => literal.extend(['\\', character]),
            _ if character.is_control() => literal += &format!("\\u{:04x}", u32::from(character)),
            _ => literal.push(character),
        }
    }
    literal + "\""
}

/// A literal expression.
pub fn expression(value: &Value) -> String {
    expression_with(value, &mut string)
}

/// An expression in which `write_string` writes each string value, so that it can put a reference there.
pub fn expression_with(value: &Value, write_string: &mut dyn FnMut(&str) -> String) -> String {
    match value {
        Value::String(text) => write_string(text),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| expression_with(item, write_string)).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(fields) => {
            let line =
                |(name, value): (&String, _)| format!("{} = {}\n", string(name), expression_with(value, write_string));
            format!("{{\n{}}}", fields.iter().map(line).collect::<String>())
        }
        scalar => scalar.to_string(),
    }
}
