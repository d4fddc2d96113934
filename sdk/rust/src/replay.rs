//! Makes a decision again, inside the replay image.
//!
//! The image's command is started once for each decision. It reads a [`Request`] from standard input,
//! with the run's input and its evidence as corrected, and prints the new output. There is no network, so
//! write the decision as a function of its input and evidence: live, the agent reads the evidence and
//! calls that function; here, the request supplies it.
//!
//! ```no_run
//! use glassbox_sdk::{Urn, replay::Request};
//!
//! # fn price(order: &str, amount: f64) -> f64 { amount }
//! let orders: Urn = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.public.orders,PROD)".parse()?;
//! let request = Request::read(std::io::stdin())?;
//! let output = price(&request.input::<String>()?, request.field(&orders, "amount")?);
//! serde_json::to_writer(std::io::stdout(), &output)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::io::{BufReader, Read};

use glassbox_dbom::Urn;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

/// The version of the request that this module reads.
pub const PROTOCOL: &str = "glassbox.replay.v1";

/// Why a request cannot be answered. No message holds a value.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The text is something else, or a request in another version of the protocol.
    #[error("the request is not a {PROTOCOL} request")]
    NotARequest,
    /// The decision asks for a field that the original run did not observe.
    #[error("the run did not observe the field {0}")]
    NotObserved(String),
    /// The run observed the field with different values; go through [`Request::evidence`] instead.
    #[error("the run observed several values of the field {0}")]
    Ambiguous(String),
    /// A value does not fit the type that was asked for.
    #[error("a value in the request is not a {0}")]
    WrongType(&'static str),
}

/// One decision to make again. It holds raw values, so it is not `Debug`.
#[derive(Deserialize)]
pub struct Request {
    protocol: String,
    agent: String,
    input: Value,
    evidence: Vec<Observation>,
}

/// One thing that the original run read.
#[derive(Deserialize)]
pub struct Observation {
    /// Its id in the original receipt.
    pub id: String,
    /// The asset, if the catalog knows it.
    pub asset: Option<Urn>,
    /// The field, if the run named one.
    pub field: Option<String>,
    /// The corrected value, or else the original one.
    pub value: Value,
}

impl Request {
    /// Reads one request, to the end of `source`.
    pub fn read(source: impl Read) -> Result<Self, Error> {
        let request = serde_json::from_reader::<_, Self>(BufReader::new(source)).ok();
        request.filter(|request| request.protocol == PROTOCOL).ok_or(Error::NotARequest)
    }

    /// The id of the agent that made the decision.
    pub fn agent(&self) -> &str {
        &self.agent
    }

    /// The run's input.
    pub fn input<T: DeserializeOwned>(&self) -> Result<T, Error> {
        decode(&self.input)
    }

    /// The value of a field that the run observed.
    pub fn field<T: DeserializeOwned>(&self, dataset: &Urn, field: &str) -> Result<T, Error> {
        let mut values = self
            .evidence
            .iter()
            .filter(|read| read.asset.as_ref() == Some(dataset) && read.field.as_deref() == Some(field))
            .map(|read| &read.value);
        let value = values.next().ok_or_else(|| Error::NotObserved(field.to_owned()))?;
        if values.any(|other| other != value) {
            return Err(Error::Ambiguous(field.to_owned()));
        }
        decode(value)
    }

    /// All that the run observed, in the order in which it was read.
    pub fn evidence(&self) -> &[Observation] {
        &self.evidence
    }
}

fn decode<T: DeserializeOwned>(value: &Value) -> Result<T, Error> {
    T::deserialize(value).map_err(|_| Error::WrongType(std::any::type_name::<T>()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const ORDERS: &str = "urn:li:dataset:(urn:li:dataPlatform:postgres,shop.orders,PROD)";

    fn request(protocol: &str, amounts: &[Value]) -> Result<Request, Error> {
        let mut evidence = vec![json!({"id": "gbx:evidence:0", "asset": null, "field": null, "value": null})];
        evidence.extend(
            amounts
                .iter()
                .map(|value| json!({"id": "gbx:evidence:1", "asset": ORDERS, "field": "amount", "value": value})),
        );
        let request = json!({"protocol": protocol, "agent": "pricing_agent", "input": 7, "evidence": evidence});
        Request::read(request.to_string().as_bytes())
    }

    fn amount(amounts: &[Value]) -> Result<u32, Error> {
        request(PROTOCOL, amounts)?.field(&ORDERS.parse().unwrap(), "amount")
    }

    #[test]
    fn a_request_gives_its_agent_input_and_evidence() {
        let request = request(PROTOCOL, &[json!(5)]).unwrap();
        assert_eq!((request.agent(), request.input(), request.evidence().len()), ("pricing_agent", Ok(7), 2));
    }

    #[test]
    fn a_field_needs_one_value_of_the_right_type() {
        assert_eq!(amount(&[json!(5), json!(5)]), Ok(5));
        assert_eq!(amount(&[]), Err(Error::NotObserved("amount".into())));
        assert_eq!(amount(&[json!(5), json!(6)]), Err(Error::Ambiguous("amount".into())));
        assert_eq!(amount(&[json!("secret")]), Err(Error::WrongType("u32")));
    }

    #[test]
    fn another_protocol_is_refused() {
        assert_eq!(request("glassbox.replay.v2", &[]).err(), Some(Error::NotARequest));
    }
}
