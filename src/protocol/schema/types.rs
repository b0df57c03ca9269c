//! An input schema read as types. A type may allow more than its schema does, but never less.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::references::References;
use crate::hash::QuickHasher;
use crate::protocol::json::{self, Kind, MAX_DEPTH, Object};

const MAX_VARIANTS: usize = 64;
/// Each branch of an `allOf` copies the fields of those before it.
const MAX_BRANCHES: usize = 32;

/// A place in `Types::all`. Types refer to each other by these, since a schema may hold itself.
pub type TypeId = usize;
pub const ANY: TypeId = 0;
const UNREAD: TypeId = 1;

pub struct Types<'a> {
    pub(super) all: Vec<Type<'a>>,
    pub root: TypeId,
    references: References<'a>,
    by_address: HashMap<*const u8, TypeId, QuickHasher>,
}

#[derive(Clone, Default)]
pub(super) struct Type<'a> {
    pub variants: Vec<Variant<'a>>,
    /// Whether it forbids the kinds of value that have no variant.
    pub is_strict: bool,
    /// Whether the schema has structure that the variants do not show.
    pub is_partial: bool,
}

#[derive(Clone)]
pub(super) struct Variant<'a> {
    pub kind: Kind,
    pub is_integer: bool,
    /// The raw values of an `enum` or `const`.
    pub values: Rc<[&'a str]>,
    pub format: Option<&'a str>,
    pub fields: Rc<Fields<'a>>,
    /// An array's items, or the members of an object that are not among its fields.
    pub rest: TypeId,
}

#[derive(Clone, Default)]
pub(super) struct Fields<'a> {
    pub list: Vec<Field<'a>>,
    places: HashMap<Cow<'a, str>, usize, QuickHasher>,
}

#[derive(Clone)]
pub(super) struct Field<'a> {
    pub name: Cow<'a, str>,
    pub schema: &'a str,
    pub id: TypeId,
    pub is_required: bool,
}

impl<'a> Fields<'a> {
    pub fn get(&self, name: &str) -> Option<&Field<'a>> {
        self.places.get(name).map(|&place| &self.list[place])
    }

    /// Of two declarations of one name, the first that has a type counts.
    pub fn add(&mut self, field: Field<'a>) {
        let Some(&place) = self.places.get(&field.name) else {
            self.places.insert(field.name.clone(), self.list.len());
            return self.list.push(field);
        };
        let known = &mut self.list[place];
        known.is_required |= field.is_required;
        if known.id == ANY {
            (known.id, known.schema) = (field.id, field.schema);
        }
    }
}

impl<'a> Types<'a> {
    pub fn of(schema: &'a str) -> Self {
        let (all, references) = (vec![Type::default(), Type::unread()], References::new(schema));
        let mut types = Types { all, root: ANY, references, by_address: HashMap::default() };
        types.root = types.read(schema, 0);
        types
    }

    pub fn allows(&self, id: TypeId, kind: Kind) -> bool {
        !self.all[id].is_strict || self.names(id, kind)
    }

    /// Whether the schema speaks of this kind, rather than allowing it by silence.
    pub fn names(&self, id: TypeId, kind: Kind) -> bool {
        self.variants(id, kind).next().is_some()
    }

    /// The type of an object's member, or without a key of an array's items. `ANY` if there is a choice.
    pub fn child(&self, id: TypeId, key: Option<&str>) -> TypeId {
        let mut variants = self.variants(id, if key.is_some() { Kind::Object } else { Kind::Array });
        match (variants.next(), variants.next()) {
            (Some(only), None) => only.child(key),
            _ => ANY,
        }
    }

    pub fn declares(&self, id: TypeId, key: &str) -> bool {
        self.variants(id, Kind::Object).any(|variant| variant.fields.get(key).is_some())
    }

    pub(super) fn variants(&self, id: TypeId, kind: Kind) -> impl Iterator<Item = &Variant<'a>> {
        self.all[id].variants.iter().filter(move |variant| variant.kind == kind)
    }

    fn read(&mut self, raw: &'a str, depth: usize) -> TypeId {
        if let Some(&id) = self.by_address.get(&raw.as_ptr()) {
            return id;
        }
        if depth == MAX_DEPTH {
            return UNREAD;
        }
        let Some(schema) = Object::parse(raw) else { return ANY };
        let keywords: HashMap<_, _, QuickHasher> = schema.into_members().collect();
        let get = |keyword: &str| keywords.get(keyword).copied();
        // Older drafts ignore what stands beside a reference, so nothing can be concluded from it.
        if let Some(reference) = get("$ref").and_then(json::string) {
            return self.references.target(&reference).map_or(UNREAD, |target| self.read(target, depth + 1));
        }
        let id = self.all.len();
        self.all.push(Type::unread());
        self.by_address.insert(raw.as_ptr(), id);

        let mut read = self.read_own(&get, depth);
        let branches = |keyword| get(keyword).and_then(json::items).unwrap_or_default();
        read.is_partial |= branches("allOf").len() > MAX_BRANCHES;
        for branch in branches("allOf").into_iter().take(MAX_BRANCHES) {
            let branch = self.read(branch, depth + 1);
            read = read.and(self.all[branch].clone());
        }
        for choices in [branches("anyOf"), branches("oneOf")].into_iter().filter(|list| !list.is_empty()) {
            read = read.and(self.read_union(choices, depth));
        }
        if get("nullable") == Some("true") && read.is_strict {
            read.variants.push(Variant::of(Kind::Null));
        }
        read.is_partial |= ["if", "patternProperties", "prefixItems"].iter().any(|key| get(key).is_some());
        self.all[id] = read;
        id
    }

    /// What a schema says without its combinators.
    fn read_own(&mut self, get: &dyn Fn(&str) -> Option<&'a str>, depth: usize) -> Type<'a> {
        let values = get("const").map(|value| vec![value]).or_else(|| json::items(get("enum")?));
        if let Some(values) = values.filter(|values| !values.is_empty()) {
            let of_kind = |kind| Variant {
                values: values.iter().copied().filter(|value| Kind::of(value) == kind).collect(),
                ..Variant::of(kind)
            };
            let variants = Kind::ALL.into_iter().map(of_kind).filter(|variant| !variant.values.is_empty());
            return Type { variants: variants.collect(), is_strict: true, is_partial: false };
        }
        let names = get("type").map(json::one_or_many).unwrap_or_default();
        let names: HashSet<_, QuickHasher> = names.into_iter().filter_map(json::string).collect();
        let is_known = |name: &str| name == "integer" || Kind::ALL.iter().any(|kind| kind.name() == name);
        let is_strict = !names.is_empty() && names.iter().all(|name| is_known(name));
        let mut variants = Vec::new();
        for kind in Kind::ALL {
            let is_integer = kind == Kind::Number && names.contains("integer") && !names.contains("number");
            let is_implied = match kind {
                Kind::Object => get("properties").or(get("required")).is_some(),
                Kind::Array => get("items").is_some(),
                _ => false,
            };
            if !(names.contains(kind.name()) || is_integer || is_implied && !is_strict) {
                continue;
            }
            let mut variant = Variant { is_integer, format: get("format"), ..Variant::of(kind) };
            let rest = match kind {
                Kind::Array if get("prefixItems").is_none() => get("items"),
                Kind::Object if get("patternProperties").is_none() => get("additionalProperties"),
                _ => None,
            };
            variant.rest = rest.map_or(ANY, |rest| self.read(rest, depth + 1));
            if kind == Kind::Object {
                variant.fields = Rc::new(self.read_fields(get("properties"), get("required"), depth));
            }
            variants.push(variant);
        }
        Type { variants, is_strict, is_partial: false }
    }

    fn read_fields(
        &mut self,
        declared: Option<&'a str>,
        required: Option<&'a str>,
        depth: usize,
    ) -> Fields<'a> {
        let mut fields = Fields::default();
        for (name, schema) in declared.and_then(Object::parse).unwrap_or_default().into_members() {
            fields.add(Field { name, schema, id: self.read(schema, depth + 1), is_required: false });
        }
        for name in required.and_then(json::items).into_iter().flatten().filter_map(json::string) {
            fields.add(Field { name, schema: "{}", id: ANY, is_required: true });
        }
        fields
    }

    fn read_union(&mut self, choices: Vec<&'a str>, depth: usize) -> Type<'a> {
        let mut union = Type { is_strict: true, ..Type::default() };
        let choices: Vec<_> = choices.into_iter().map(|choice| self.read(choice, depth + 1)).collect();
        for choice in choices.iter().map(|&id| &self.all[id]) {
            union.variants.extend(choice.variants.iter().cloned());
            union.is_partial |= choice.is_partial;
            union.is_strict &= choice.is_strict;
            if union.variants.len() > MAX_VARIANTS {
                return Type::unread();
            }
        }
        // A branch without a type lets through any value of a kind that it does not speak of.
        for kind in Kind::ALL {
            let is_silent = |&id: &TypeId| self.allows(id, kind) && !self.names(id, kind);
            if choices.iter().any(|&id| self.names(id, kind)) && choices.iter().any(is_silent) {
                union.variants.push(Variant::of(kind));
            }
        }
        union
    }
}

impl<'a> Type<'a> {
    fn unread() -> Self {
        Type { is_partial: true, ..Type::default() }
    }

    /// For a value that has to be both. Where they cannot be merged, the more telling one stands for both.
    fn and(mut self, other: Self) -> Self {
        let is_partial = self.is_partial || other.is_partial;
        if let ([own], [theirs]) = (&mut self.variants[..], &other.variants[..])
            && (own.kind, theirs.kind) == (Kind::Object, Kind::Object)
        {
            for field in &theirs.fields.list {
                Rc::make_mut(&mut own.fields).add(field.clone());
            }
            return Type { is_strict: self.is_strict || other.is_strict, is_partial, ..self };
        }
        let (used, dropped) = match self.has_detail() || self.is_strict && !other.has_detail() {
            true => (self, other),
            false => (other, self),
        };
        Type { is_partial: is_partial || dropped.has_detail(), ..used }
    }

    fn has_detail(&self) -> bool {
        let has_detail = |variant: &Variant| {
            !variant.values.is_empty() || !variant.fields.list.is_empty() || variant.rest != ANY
        };
        self.variants.iter().any(has_detail)
    }
}

impl Variant<'_> {
    fn of(kind: Kind) -> Self {
        Variant {
            kind,
            is_integer: false,
            values: Rc::new([]),
            format: None,
            fields: Rc::default(),
            rest: ANY,
        }
    }

    pub fn child(&self, key: Option<&str>) -> TypeId {
        key.and_then(|key| self.fields.get(key)).map_or(self.rest, |field| field.id)
    }
}
