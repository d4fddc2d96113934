//! Sums of money, in whole cents.

use std::fmt;

use serde_json::Value;

#[derive(Debug, Clone, Copy)]
pub struct Euros {
    cents: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("the amount is not a sum of money")]
pub struct NotAnAmount;

impl Euros {
    /// Reads a number of euros, or a string that starts with one: `19`, `"19.99"`, `"19.99 EUR"`.
    pub fn read(amount: &Value) -> Result<Self, NotAnAmount> {
        let euros = match amount {
            Value::Number(number) => Self::parse(&number.to_string()),
            Value::String(text) => {
                // A comma is kept, so that "19,99" is refused rather than read as 19.
                let end = text.find(|letter| !matches!(letter, '0'..='9' | '.' | ',')).unwrap_or(text.len());
                Self::parse(text[..end].trim_end_matches(['.', ',']))
            }
            _ => None,
        };
        euros.ok_or(NotAnAmount)
    }

    /// Rounds to the nearest cent.
    fn parse(decimal: &str) -> Option<Self> {
        let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
        let whole = u64::from(whole.parse::<u32>().ok()?);
        let thousandths: u64 = format!("{fraction:0<3.3}").parse().ok()?;
        fraction
            .bytes()
            .all(|digit| digit.is_ascii_digit())
            .then_some(Self { cents: whole * 100 + (thousandths + 5) / 10 })
    }

    pub fn plus_percent(self, percent: u64) -> Self {
        Self { cents: (self.cents * (100 + percent) + 50) / 100 }
    }
}

impl fmt::Display for Euros {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{:02}", self.cents / 100, self.cents % 100)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_amount_is_a_number_or_starts_with_one() {
        for (amount, euros) in [
            (json!(1999), "1999.00"),
            (json!(19.5), "19.50"),
            (json!("19.99"), "19.99"),
            (json!("19.995EUR"), "20.00"),
            (json!("19.99, or 20 in cash"), "19.99"),
        ] {
            assert_eq!(Euros::read(&amount).unwrap().to_string(), euros);
        }
    }

    #[test]
    fn nothing_else_is_guessed_at() {
        for amount in [json!(null), json!(-1), json!(1.2345e30), json!(""), json!("EUR 19"), json!("19,99")] {
            assert!(Euros::read(&amount).is_err(), "{amount}");
        }
    }
}
