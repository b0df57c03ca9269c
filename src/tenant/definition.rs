//! A gateway tool's definition as the client sees it: one for all routes that offer the tool.

use std::collections::HashMap;

use super::{ORG_KEY, Tenants, Text};
use crate::catalog::{Catalog, Place};
use crate::config::Org;
use crate::protocol::json::{self, Object};
use crate::protocol::schema;
use crate::text;

const DESCRIPTION: &str = "description";

impl Tenants {
    pub fn definition<'a>(&self, catalog: &'a Catalog, name: &str, copies: &[Place]) -> Object<'a> {
        let mut definition = catalog.definition(name, copies);
        let combined = self.combined_descriptions(catalog, copies);
        let is_required = combined.is_some();
        let visible = combined.unwrap_or_else(|| self.visible_part(&definition));
        let visible = Object::parse(&visible).unwrap_or_default();
        let mut schema = visible.object("inputSchema").unwrap_or_default();
        if is_required {
            schema.set(
                "required",
                json::array(schema.items("required").into_iter().chain([&*json::quote(ORG_KEY)])),
            );
            if let Some(description) = visible.get(DESCRIPTION) {
                definition.set(DESCRIPTION, description.to_owned());
            }
        }
        let offering = self.offering(catalog, copies);
        let org_key = Object::new()
            .with_string("type", "string")
            .with("enum", json::strings(offering.iter().map(|org| &org.key)))
            .with_string(DESCRIPTION, &self.say(Text::OrgKeyDescription { orgs: &offering, is_required }));
        let properties =
            schema.object("properties").unwrap_or_default().with(ORG_KEY, org_key.to_json()).to_json();
        definition.with("inputSchema", schema.with("properties", properties).to_json())
    }

    /// The organizations for which this copy's words hold, if descriptions differ or policy leaves some out.
    pub fn described_like(&self, catalog: &Catalog, copies: &[Place], shown: Place) -> Option<Vec<&Org>> {
        if self.combined_descriptions(catalog, copies).is_none() {
            return Some(self.offering(catalog, copies))
                .filter(|orgs| orgs.len() < self.count_offering(copies));
        }
        let is_alike = |&place: &Place| self.combined_descriptions(catalog, &[shown, place]).is_none();
        Some(self.offering(catalog, &copies.iter().copied().filter(is_alike).collect::<Vec<_>>()))
    }

    /// The description, and the input schema without what is hidden.
    fn visible_part(&self, definition: &Object) -> String {
        let hidden: Vec<&str> =
            self.settings.hidden_args.iter().map(String::as_str).chain([ORG_KEY]).collect();
        let schema = schema::without(definition.get("inputSchema").unwrap_or("{}"), &hidden);
        let mut visible = Object::new().with("inputSchema", schema);
        if let Some(description) = definition.get(DESCRIPTION) {
            visible.set(DESCRIPTION, description);
        }
        visible.to_json()
    }

    /// `visible_part` with every copy's description of the tool and of each parameter, if any differ.
    pub(super) fn combined_descriptions(&self, catalog: &Catalog, copies: &[Place]) -> Option<String> {
        if catalog.are_identical(copies) {
            return None;
        }
        let parts: Vec<String> =
            copies.iter().map(|&place| self.visible_part(&catalog.definition("", &[place]))).collect();
        self.combine(catalog, copies, &parts.iter().map(String::as_str).collect::<Vec<_>>(), json::MAX_DEPTH)
    }

    /// `values` holds each copy's raw value at one place. Merged copies have one structure, so they line up.
    fn combine(
        &self,
        catalog: &Catalog,
        copies: &[Place],
        values: &[&str],
        depth_left: usize,
    ) -> Option<String> {
        let (first, deeper) = (*values.first()?, depth_left.checked_sub(1)?);
        if values.iter().all(|value| *value == first) {
            return None;
        }
        let mut differs = false;
        let mut combine_child = |column: Vec<&str>| {
            let combined = self.combine(catalog, copies, &column, deeper);
            differs |= combined.is_some();
            combined.unwrap_or_else(|| column[0].into())
        };
        if let Some(arrays) = values.iter().map(|raw| json::items(raw)).collect::<Option<Vec<_>>>() {
            let column =
                |at: usize| arrays.iter().map(|items| items.get(at).copied().unwrap_or("null")).collect();
            let combined = json::array((0..arrays[0].len()).map(|at| combine_child(column(at))));
            return differs.then_some(combined);
        }
        let objects: Vec<HashMap<_, _>> = values
            .iter()
            .map(|raw| Object::parse(raw).unwrap_or_default().into_members().collect())
            .collect();
        let column = |key: &str| -> Vec<&str> {
            objects.iter().map(|members| members.get(key).copied().unwrap_or("null")).collect()
        };
        let mut combined = Object::new();
        for (key, _) in Object::parse(first)?.into_members() {
            combined.push(&key, combine_child(column(&key)));
        }
        match self.label_each(catalog, copies, &column(DESCRIPTION)) {
            Some(description) => Some(combined.with_string(DESCRIPTION, &description).to_json()),
            None => differs.then(|| combined.to_json()),
        }
    }

    /// One line for each distinct description, led by its organizations. `None` if all are the same.
    fn label_each(&self, catalog: &Catalog, copies: &[Place], descriptions: &[&str]) -> Option<String> {
        let mut groups: Vec<(String, Vec<Place>)> = Vec::new();
        for (&place, raw) in copies.iter().zip(descriptions) {
            let description = json::string(raw).unwrap_or_default().trim().to_owned();
            match groups.iter_mut().find(|(known, _)| *known == description) {
                Some((_, places)) => places.push(place),
                None => groups.push((description, vec![place])),
            }
        }
        let line = |(description, places): &(String, Vec<Place>)| {
            let keys = text::list(self.offering(catalog, places).iter().map(|org| &org.key), usize::MAX);
            format!("[{ORG_KEY} {keys}] {description}")
        };
        (groups.len() > 1).then(|| groups.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}
