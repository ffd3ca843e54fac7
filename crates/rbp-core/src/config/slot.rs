//! Each setting as a dotted key and a place to put its value, whichever source gives it.

use std::ops::RangeInclusive;

use super::yaml::Node;
use crate::text;

pub(crate) type Range = RangeInclusive<u64>;

pub(crate) struct Slot<'a> {
    pub key: String,
    pub range: Range,
    place: &'a mut dyn Place,
}

impl Slot<'_> {
    /// The error completes a sentence that starts with the setting's name.
    pub fn set(&mut self, node: &Node) -> Result<(), String> {
        self.place.set(node, &self.range).map_err(|wanted| {
            let given = match node {
                Node::Text(given) => format!("{:?}", text::head(given, 80)),
                Node::List(_) => "this list".into(),
                Node::Map(_) | Node::Empty => "a section".into(),
            };
            format!("must be {wanted}, not {given}")
        })
    }
}

/// A setting, or a section of them.
pub(crate) trait Slots {
    fn collect<'a>(&'a mut self, path: String, slots: &mut Vec<Slot<'a>>);

    fn slots(&mut self) -> Vec<Slot<'_>> {
        let mut slots = Vec::new();
        self.collect(String::new(), &mut slots);
        slots
    }
}

impl<T: Value> Slots for T {
    fn collect<'a>(&'a mut self, key: String, slots: &mut Vec<Slot<'a>>) {
        slots.push(Slot { key, range: 0..=u64::MAX, place: self });
    }
}

trait Place {
    fn set(&mut self, node: &Node, range: &Range) -> Result<(), String>;
}

impl<T: Value> Place for T {
    fn set(&mut self, node: &Node, range: &Range) -> Result<(), String> {
        *self = T::read(node, range)?;
        Ok(())
    }
}

/// The type of a setting. An error says what was wanted.
pub(crate) trait Value: Sized {
    fn parse(text: &str, range: &Range) -> Result<Self, String>;

    fn read(node: &Node, range: &Range) -> Result<Self, String> {
        match node {
            Node::Text(text) => Self::parse(text, range),
            // No type takes the empty text, so this gives each one's own description.
            _ => Self::parse("", range),
        }
    }
}

impl Value for String {
    fn parse(text: &str, _: &Range) -> Result<Self, String> {
        match text.trim() {
            "" => Err("text".into()),
            text => Ok(text.to_owned()),
        }
    }
}

impl Value for bool {
    fn parse(text: &str, _: &Range) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err("true or false".into()),
        }
    }
}

impl Value for f64 {
    fn parse(text: &str, _: &Range) -> Result<Self, String> {
        let number = text.trim().parse().ok().filter(|n: &f64| n.is_finite() && *n > 0.0);
        number.ok_or_else(|| "a number above 0".into())
    }
}

macro_rules! whole_number {
    ($($type:ty),*) => {
        $(impl Value for $type {
            fn parse(text: &str, range: &Range) -> Result<Self, String> {
                let number = text.trim().parse().ok().filter(|number| range.contains(number));
                number.and_then(|number: u64| Self::try_from(number).ok()).ok_or_else(|| {
                    match (range.start(), range.end()) {
                        (least, &u64::MAX) => format!("a whole number, {least} or more"),
                        (least, most) => format!("a whole number from {least} to {most}"),
                    }
                })
            }
        })*
    };
}

whole_number!(u16, u32, u64, usize);

impl Value for Vec<String> {
    fn parse(text: &str, range: &Range) -> Result<Self, String> {
        // One item may stand alone, but commas could be either a list or part of a glob.
        if text.contains(", ") {
            return Err("a list, such as [one, two]".into());
        }
        String::parse(text, range).map(|item| vec![item]).map_err(|_| "a list of text".into())
    }

    fn read(node: &Node, range: &Range) -> Result<Self, String> {
        match node {
            Node::Text(text) => Self::parse(text, range),
            Node::List(items) => {
                let items = items.iter().filter(|item| **item != Node::Empty);
                items
                    .map(|item| String::read(item, range).or(Err("a list of text".into())))
                    .collect()
            }
            _ => Self::parse("", range),
        }
    }
}

impl<T: Value> Value for Option<T> {
    fn parse(text: &str, range: &Range) -> Result<Self, String> {
        T::parse(text, range).map(Some)
    }

    fn read(node: &Node, range: &Range) -> Result<Self, String> {
        T::read(node, range).map(Some)
    }
}
