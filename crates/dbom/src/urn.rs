//! DataHub's names for assets and their fields.

use crate::checked_text;

const FIELD_PREFIX: &str = "urn:li:schemaField:(";

/// DataHub encodes these in a field's URN, and nothing else.
const RESERVED: [(&str, &str); 4] = [(",", "%2C"), ("(", "%28"), (")", "%29"), ("\u{241f}", "%E2%90%9F")];

checked_text!(
    /// A DataHub URN. URNs are compared byte for byte.
    Urn,
    "a DataHub URN of at most 2048 bytes, such as urn:li:dataset:(urn:li:dataPlatform:postgres,shop.orders,PROD)",
    |text| {
        let Some((kind, key)) = text.strip_prefix("urn:li:").and_then(|rest| rest.split_once(':')) else {
            return false;
        };
        kind.starts_with(|first: char| first.is_ascii_alphabetic())
            && kind.chars().all(|letter| letter.is_ascii_alphanumeric())
            && !key.is_empty()
            && key.trim() == key
            && !key.contains(char::is_control)
            && text.len() <= 2048
    }
);

impl Urn {
    /// The kind of entity, such as `dataset`.
    pub fn entity_type(&self) -> &str {
        self.as_str().split(':').nth(2).unwrap_or_default()
    }

    /// The URN of one of this dataset's fields.
    #[must_use]
    pub fn field(&self, path: &str) -> Self {
        let path = RESERVED.iter().fold(path.to_owned(), |path, (plain, encoded)| path.replace(plain, encoded));
        Self(format!("{FIELD_PREFIX}{self},{path})").into())
    }

    /// The dataset and the path, if this names a field.
    pub fn as_field(&self) -> Option<(Self, FieldPath)> {
        let tuple = self.as_str().strip_prefix(FIELD_PREFIX)?.strip_suffix(')')?;
        let mut depth = 0;
        let (dataset, path) = tuple.split_once(|letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            letter == ',' && depth == 0
        })?;
        Some((dataset.parse().ok()?, FieldPath::new(path)?))
    }

    /// A short name for people: a dataset's name, or else the whole URN.
    pub fn label(&self) -> &str {
        let name = || self.as_str().strip_prefix("urn:li:dataset:(")?.split_once(',')?.1.rsplit_once(',');
        name().map_or(self.as_str(), |(name, _environment)| name)
    }
}

checked_text!(
    /// The path of a field, in the one spelling that GlassBox compares: `address.city`.
    FieldPath,
    "a field path",
    |text| !text.is_empty()
);

impl FieldPath {
    /// Reads any of DataHub's spellings. A version 2 path holds the field's type, so the raw path
    /// changes when the field is retyped; the annotations are therefore dropped.
    pub fn new(spelling: &str) -> Option<Self> {
        let path = RESERVED.iter().fold(spelling.to_owned(), |path, (plain, encoded)| path.replace(encoded, plain));
        if !path.starts_with("[version=") {
            return path.parse().ok();
        }
        let names: Vec<_> = path.split('.').filter(|piece| !piece.starts_with('[') && !piece.ends_with(']')).collect();
        names.join(".").parse().ok()
    }

    /// Whether a change to one field can alter the other: they are the same, or one holds the other.
    /// Case is ignored, since ingestion may fold it and so it cannot prove that two fields differ.
    pub fn overlaps(&self, other: &Self) -> bool {
        fn folded(name: &str) -> impl Iterator<Item = char> {
            name.chars().flat_map(char::to_lowercase)
        }
        self.as_str().split('.').zip(other.as_str().split('.')).all(|(ours, theirs)| folded(ours).eq(folded(theirs)))
    }
}
