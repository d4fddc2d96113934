//! Counting an export's parts before any is decoded.
//!
//! Two bytes on the wire can stand for a span that takes two hundred in memory, so the size of a
//! body does not bound the cost of decoding it. These counts do, and taking them allocates nothing.

use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

/// What a decoder would make of a body.
#[derive(Default)]
pub(super) struct Census {
    pub spans: usize,
    /// Resources, scopes, spans, events and attributes.
    pub parts: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Export,
    Resource,
    Scope,
    Span,
    Event,
    Attribute,
}

impl Census {
    /// None if the framing is broken. The decoder would read past a wrong length before it noticed.
    pub fn of_protobuf(body: &[u8]) -> Option<Self> {
        let mut census = Self::default();
        census.walk(Part::Export, body).map(|()| census)
    }

    fn walk(&mut self, part: Part, mut message: &[u8]) -> Option<()> {
        while !message.is_empty() {
            let (tag, wire_type) = decode_key(&mut message).ok()?;
            let inner = match (part, tag) {
                _ if wire_type != WireType::LengthDelimited => None,
                (Part::Export, 1) => Some(Part::Resource),
                (Part::Resource, 2) => Some(Part::Scope),
                (Part::Scope, 2) => Some(Part::Span),
                (Part::Span, 11) => Some(Part::Event),
                (Part::Span, 9) | (Part::Event, 3) => Some(Part::Attribute),
                _ => None,
            };
            let Some(inner) = inner else {
                skip_field(wire_type, tag, &mut message, DecodeContext::default()).ok()?;
                continue;
            };
            let length = decode_varint(&mut message).ok()?.try_into().ok()?;
            let content = message.split_off(..length)?;
            self.add(inner == Part::Span);
            if inner != Part::Attribute {
                self.walk(inner, content)?;
            }
        }
        Some(())
    }

    /// Parts are the objects in lists. Those of an attribute's own list lie deeper, and are never decoded.
    pub fn of_json(body: &[u8]) -> Self {
        const SPAN_DEPTH: usize = 7;
        const EVENT_ATTRIBUTE_DEPTH: usize = 11;
        let (mut census, mut bytes) = (Self::default(), body.iter());
        let (mut depth, mut in_list) = (0_usize, false);
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => {
                    while let Some(letter) = bytes.next().filter(|letter| **letter != b'"') {
                        if *letter == b'\\' {
                            bytes.next();
                        }
                    }
                }
                b'{' | b'[' => {
                    depth += 1;
                    if in_list && depth <= EVENT_ATTRIBUTE_DEPTH {
                        census.add(depth == SPAN_DEPTH);
                    }
                    in_list = *byte == b'[';
                }
                b'}' | b']' => depth = depth.saturating_sub(1),
                b',' => in_list = true,
                b':' => in_list = false,
                _ => {}
            }
        }
        census
    }

    fn add(&mut self, is_span: bool) {
        self.parts += 1;
        self.spans += usize::from(is_span);
    }
}
