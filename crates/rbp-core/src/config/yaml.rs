//! YAML as a tree of text whose keys know their lines.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

use crate::error::{Error, Result};

/// The largest YAML file that is read, in bytes.
pub(crate) const SIZE_LIMIT: u64 = 1 << 20;
const DEPTH_LIMIT: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Empty,
    /// Any scalar. The setting decides its type, so that a flag and the file are read alike.
    Text(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub key: String,
    pub line: usize,
    pub value: Node,
}

pub(crate) fn parse(text: &str, name: &str) -> Result<Node> {
    // Text pasted from a web page has these. YAML takes them for letters, and so reads other keys.
    let misleads = |line: &str| {
        let (key, rest) = line.split_once(':').unwrap_or_default();
        !key.contains('#')
            && (key.trim_start_matches(' ').starts_with('\u{a0}') || rest.starts_with('\u{a0}'))
    };
    if let Some(index) = text.lines().position(misleads) {
        let error = Error::new(format!("{name} has a no-break space where YAML needs a space"));
        return Err(error.at(name, index + 1).help("type the spaces of this line again"));
    }
    let options = serde_saphyr::options! {
        strict_booleans: true,
        budget: serde_saphyr::budget! { max_depth: DEPTH_LIMIT },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|cause| {
        let line = cause.location().map_or(1, |place| place.line().max(1) as usize);
        let words =
            cause.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
        let error = Error::new(format!("{name} is not valid YAML: {words}")).at(name, line);
        match text.lines().nth(line - 1) {
            Some(source) if source.trim_start_matches(' ').starts_with('\t') => {
                error.help("indent with spaces, not tabs")
            }
            _ => error,
        }
    })
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! as_text {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E>(self, value: $type) -> Result<Node, E> {
            Ok(Node::Text(value.to_string()))
        })*
    };
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text, a list or a section")
    }

    as_text!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Empty)
    }

    fn visit_none<E>(self) -> Result<Node, E> {
        Ok(Node::Empty)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = map.next_entry::<Spanned<String>, Node>()? {
            entries.push(Entry { line: key.defined.line() as usize, key: key.value, value });
        }
        Ok(Node::Map(entries))
    }
}
