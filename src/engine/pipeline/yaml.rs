//! Reads YAML within limits, so that a small file cannot take minutes or all the memory.

use std::cell::Cell;

use anyhow::Result;
use serde::de::{
    DeserializeSeed, Deserializer, EnumAccess, Error, MapAccess, SeqAccess, VariantAccess, Visitor,
};
use serde_json::Value;

use crate::support::error::{bad_input, require};

pub const MOST_BYTES: usize = 1 << 20;
const DEEPEST: usize = 64;
/// With every alias written out, and each value counted as its text and eight bytes more.
const MOST_EXPANDED_BYTES: usize = 8 << 20;

pub fn parse(text: &str) -> Result<Value> {
    // The parser's time grows with the square of the brackets' depth, before it reports any value.
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        *depth = (*depth + usize::from(b"[{".contains(&byte))).saturating_sub(b"]}".contains(&byte).into());
        Some(*depth)
    });
    require!(depths.max().unwrap_or(0) <= 4 * DEEPEST, "the YAML nests more than {DEEPEST} deep; flatten it");
    let text = text.trim_start_matches('\u{feff}');
    let parse = || {
        SizeCheck { left: &Cell::new(MOST_EXPANDED_BYTES), depth: 0 }
            .deserialize(serde_yaml::Deserializer::from_str(text))?;
        let mut value: serde_yaml::Value = serde_yaml::from_str(text)?;
        merge(&mut value)?;
        anyhow::Ok(serde_json::to_value(value)?)
    };
    parse().map_err(|error| bad_input!("invalid YAML: {error}"))
}

/// Applies `<<` keys from the leaves up, since a mapping that is merged in may have its own.
fn merge(value: &mut serde_yaml::Value) -> Result<()> {
    match value {
        serde_yaml::Value::Mapping(entries) => entries.values_mut().try_for_each(merge)?,
        serde_yaml::Value::Sequence(items) => items.iter_mut().try_for_each(merge)?,
        _ => {}
    }
    if value.get("<<").is_some() {
        value.apply_merge()?;
    }
    Ok(())
}

/// Walks a document without building it.
#[derive(Clone, Copy)]
struct SizeCheck<'a> {
    left: &'a Cell<usize>,
    depth: usize,
}

impl SizeCheck<'_> {
    fn spend<E: Error>(self, bytes: usize) -> Result<(), E> {
        let left = self.left.get().checked_sub(bytes);
        left.map(|left| self.left.set(left))
            .ok_or_else(|| E::custom("its aliases expand to over 8 MiB; use fewer"))
    }
}

impl<'de> DeserializeSeed<'de> for SizeCheck<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.depth > DEEPEST {
            return Err(D::Error::custom(format!("it nests more than {DEEPEST} deep; flatten it")));
        }
        self.spend(8)?;
        deserializer.deserialize_any(Self { depth: self.depth + 1, ..self })
    }
}

macro_rules! free {
    ($($visit:ident($($type:ty)?)),*) => { $(fn $visit<E>(self $(, _: $type)?) -> Result<(), E> { Ok(()) })* };
}

impl<'de> Visitor<'de> for SizeCheck<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a YAML value")
    }

    free!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_unit(), visit_none());

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        Ok(())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(self)?.1.newtype_variant_seed(self)
    }
}
