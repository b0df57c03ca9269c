//! Arguments held against their types.

use super::types::{ANY, TypeId, Types, Variant};
use crate::protocol::json::{self, Kind, MAX_DEPTH, Object};
use crate::text;

/// Many clients and servers read numbers as 64-bit floats, which hold this many digits for sure.
const MAX_EXACT_DIGITS: usize = 15;

impl Types<'_> {
    /// The value as the kind that its type wants, if the type forbids it as it is and nothing is lost.
    pub fn convert(&self, id: TypeId, raw: &str) -> Option<String> {
        let kind = Kind::of(raw);
        if self.allows(id, kind) {
            return None;
        }
        // A client may have turned 1.10 into 1.1, so only whole numbers become strings.
        if kind == Kind::Number {
            let is_wanted = self.names(id, Kind::String) && is_exact(raw) && !raw.contains('.');
            return is_wanted.then(|| json::quote(raw));
        }
        let text = json::string(raw).filter(|text| json::is_valid(text))?;
        let kind = Kind::of(text.trim_ascii_start());
        let fits = |variant: &Variant| match kind {
            Kind::Number => is_exact(&text) && !(variant.is_integer && text.contains('.')),
            Kind::Null => false,
            _ => true,
        };
        self.variants(id, kind).any(fits).then(|| json::compact(&text))
    }

    /// The first argument that is missing or mistyped, in words. The `ignored` ones are not the caller's.
    pub fn first_fault(&self, arguments: &str, ignored: &[&str]) -> Option<String> {
        let fault = self.fault(self.root, arguments, ignored, 0, true)?;
        Some(fault.strip_prefix('.').unwrap_or(&fault).into())
    }

    /// Within one choice of variants no other is tried, since their numbers would multiply.
    fn fault(
        &self,
        id: TypeId,
        raw: &str,
        ignored: &[&str],
        depth: usize,
        may_choose: bool,
    ) -> Option<String> {
        let kind = Kind::of(raw);
        if !self.allows(id, kind) {
            return Some(format!(" cannot be of type {}", kind.name()));
        }
        let count = self.variants(id, kind).count();
        if depth == MAX_DEPTH || count > 1 && !may_choose {
            return None;
        }
        let mut first = None;
        for variant in self.variants(id, kind) {
            let fault = self.fault_as(variant, raw, ignored, depth, may_choose && count == 1)?;
            first.get_or_insert(fault);
        }
        first
    }

    fn fault_as(
        &self,
        variant: &Variant,
        raw: &str,
        ignored: &[&str],
        depth: usize,
        may_choose: bool,
    ) -> Option<String> {
        let within = |id, raw| self.fault(id, raw, &[], depth + 1, may_choose);
        match variant.kind {
            _ if !variant.values.is_empty() => {
                let is_listed = variant.values.iter().any(|value| json::equal(value, raw));
                (!is_listed).then(|| " is not one of the allowed values".into())
            }
            Kind::Number => {
                let has_fraction = raw.parse::<f64>().is_ok_and(|number| number.fract() != 0.0);
                (variant.is_integer && has_fraction).then(|| " is not an integer".into())
            }
            Kind::Array if variant.rest != ANY => {
                let mut items = json::items(raw)?.into_iter().enumerate();
                items.find_map(|(place, item)| Some(format!("[{place}]{}", within(variant.rest, item)?)))
            }
            Kind::Object => {
                let object = Object::parse(raw)?;
                let is_missing = |name: &str| !ignored.contains(&name) && object.get(name).is_none();
                let mut required = variant.fields.list.iter().filter(|field| field.is_required);
                if let Some(field) = required.find(|field| is_missing(&field.name)) {
                    return Some(format!(".{} is missing", text::shorten(&field.name, 80)));
                }
                object.into_members().filter(|(key, _)| !ignored.contains(&&**key)).find_map(
                    |(key, value)| {
                        let fault = within(variant.child(Some(&key)), value)?;
                        Some(format!(".{}{fault}", text::shorten(&key, 80)))
                    },
                )
            }
            _ => None,
        }
    }
}

/// Whether a number has no exponent, and no more digits than a float keeps.
fn is_exact(number: &str) -> bool {
    number.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'.'))
        && number.bytes().filter(u8::is_ascii_digit).count() <= MAX_EXACT_DIGITS
}
