//! Turns what a decision printed into something that fits inside a frame.

use serde_json::value::RawValue;

/// The one JSON value in `printed`, on one line, or nothing if it holds anything else.
///
/// The value is never decoded, so numbers keep their spelling and their precision.
pub fn one_line(printed: &[u8]) -> Option<Box<RawValue>> {
    // Checked before white space goes, or `1 2` would pass as `12`.
    let value: &RawValue = serde_json::from_str(str::from_utf8(printed).ok()?).ok()?;
    let (mut quoted, mut escaped) = (false, false);
    let mut line = value.get().to_owned();
    line.retain(|character| {
        quoted ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        quoted || !character.is_ascii_whitespace()
    });
    RawValue::from_string(line).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drops_only_the_white_space_between_tokens() {
        for (printed, line) in [
            (
                "{\r\n\t\"a b\": [ 1.50, 1E400, 12345678901234567890123 ]\n}\n",
                r#"{"a b":[1.50,1E400,12345678901234567890123]}"#,
            ),
            (r#"[ "say \" hi", "back\\" , " \n " ]"#, r#"["say \" hi","back\\"," \n "]"#),
            (" null ", "null"),
        ] {
            assert_eq!(one_line(printed.as_bytes()).unwrap().get(), line);
        }
    }

    #[test]
    fn refuses_all_but_exactly_one_value() {
        for printed in [&b""[..], b"1 2", b"{}\n{}", b"1}\n{\"output\":2", b"\"a\nb\"", b"\"\xff\"", b"NaN"] {
            assert!(one_line(printed).is_none(), "{}", printed.escape_ascii());
        }
    }
}
