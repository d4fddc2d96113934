//! The consumer's properties: our defaults, then the user's, then those that delivery depends on.

use std::time::Duration;

use rdkafka::ClientConfig;

use crate::changelog::{Subscription, Unavailable};

const DEFAULTS: [(&str, &str); 7] = [
    ("client.id", "glassbox"),
    // librdkafka would buffer 64 MiB, and rest for a second each time that the buffer filled.
    ("queued.max.messages.kbytes", "16384"),
    ("fetch.queue.backoff.ms", "50"),
    // A survey's requests wait behind the fetch in flight.
    ("fetch.wait.max.ms", "200"),
    // It would wait 45 s for a killed member's partitions, 10 s to reconnect, and 5 min for a new topic.
    ("session.timeout.ms", "10000"),
    ("reconnect.backoff.max.ms", "2000"),
    ("topic.metadata.refresh.interval.ms", "10000"),
];

/// Where the brokers are, and how to talk to them.
#[derive(Clone)]
pub struct KafkaSettings {
    /// The brokers.
    pub bootstrap_servers: String,
    /// Further librdkafka properties, for TLS and SASL.
    pub properties: Vec<(String, String)>,
    /// How long a failing commit is retried before reading goes on without it.
    pub commit_window: Duration,
}

impl KafkaSettings {
    /// Reads `key=value` lines, with `#` for comments. An error never quotes a line, which may hold a password.
    pub fn parse_properties(text: &str) -> Result<Vec<(String, String)>, Unavailable> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let is_name = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "._".contains(c));
        let property = |(line, number): (&str, u32)| match line.split_once('=') {
            Some((key, value)) if is_name(key.trim()) && !value.contains(['\r', '\0']) => {
                Ok((key.trim().to_owned(), value.trim().to_owned()))
            }
            _ => Err(Unavailable(format!("line {number} is not one key=value"))),
        };
        lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#')).map(property).collect()
    }

    pub(super) fn config(&self, subscription: &Subscription) -> ClientConfig {
        let fixed = [
            ("bootstrap.servers", &*self.bootstrap_servers),
            ("group.id", &subscription.pipeline_name),
            ("enable.auto.commit", "false"),
            ("enable.partition.eof", "false"),
            ("auto.offset.reset", "earliest"),
        ];
        let mut config = ClientConfig::new();
        let theirs = self.properties.iter().map(|(key, value)| (&**key, &**value));
        for (key, value) in DEFAULTS.into_iter().chain(theirs) {
            config.set(key, value);
        }
        for (key, value) in fixed {
            if config.get(key).is_some_and(|theirs| theirs != value) {
                tracing::warn!("the Kafka property {key} is ignored: it is always {value} here");
            }
            config.set(key, value);
        }
        config
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn properties_override_defaults_but_not_what_delivery_depends_on() {
        let text =
            "\u{feff}# ours\r\nsasl.password = a=b#c\r\n\nsession.timeout.ms=6000\nenable.auto.commit=true\ngroup.id=x";
        let properties = KafkaSettings::parse_properties(text).unwrap();
        let settings = KafkaSettings { bootstrap_servers: "b:1".into(), properties, commit_window: Duration::ZERO };
        let [pipeline_name, versioned_topic, timeseries_topic] = ["recall", "v", "t"].map(String::from);
        let config = settings.config(&Subscription { pipeline_name, versioned_topic, timeseries_topic });
        let values =
            ["sasl.password", "session.timeout.ms", "enable.auto.commit", "group.id"].map(|key| config.get(key));
        assert_eq!(values, ["a=b#c", "6000", "false", "recall"].map(Some));
    }

    #[test]
    fn a_malformed_line_is_named_and_not_quoted() {
        for text in ["a=b\nhunter2", "a=b\nsasl.password: hunter2==", "a=b\nc=d\re=hunter2"] {
            assert_eq!(KafkaSettings::parse_properties(text).unwrap_err().0, "line 2 is not one key=value");
        }
    }
}
