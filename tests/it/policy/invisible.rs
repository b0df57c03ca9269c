//! Tag characters and direction overrides never reach a model.

use crate::prelude::*;

const HIDDEN: &str = "\u{e0068}\u{e0069}\u{202e}";
const REAL: &str =
    "👩\u{200d}💻 می\u{200c}رود \u{2067}אב\u{2069} 🏴\u{e0067}\u{e0062}\u{e0077}\u{e006c}\u{e0073}\u{e007f}";

fn script(hidden: &str) -> Value {
    let words = format!("Adds{hidden} up {REAL}");
    let schema = json!({"type": "object", "properties": {"a": {"description": words}}});
    json!({"instructions": words, "prompts": [{"name": "review", "description": words}],
        "resources": [{"uri": "a://1", "name": words}],
        "tools": [{"name": "add", "description": words, "inputSchema": schema},
            merged(tool("honest", &[]), json!({"description": REAL})), tool(&format!("a{hidden}a"), &[])]})
}

#[test]
fn invisible_text_is_removed_and_check_names_its_tool() {
    let world = World::new();
    world.configure(json!({"servers": {"m": world.child("m", script(HIDDEN)).entry}, "toolMode": "flat"}));
    let check = world.run(&["check"]);
    check.exits(0);
    has(&check.stderr, &["invisible text from: add, its instructions, review, a://1", "aa (its name"]);
    lacks(&check.stderr, &["honest"]);

    let mut client = Client::spawn(&mut world.bridge());
    for shown in [
        client.greet(OLDER[0]),
        json!(client.tools()),
        client.call("describe_tool", json!({"name": "m__add"})),
        client.result("prompts/list", json!({})),
        client.result("resources/list", json!({})),
    ] {
        has(&shown, &[&format!("Adds up {REAL}")]);
        lacks(&shown, &["\u{e0068}", "\u{202e}"]);
    }
    lacks(client.call("search_tools", json!({"query": "adds"})), &["\u{e0068}", "\u{202e}"]);
    client.ok("m__add", json!({}));
}

#[test]
fn invisible_text_is_a_difference_that_check_spells_out() {
    let world = World::new();
    world.configure(json!({"servers": {"m": world.child("m", script("")).entry}, "pinTo": "pin"}));
    world.run(&["snapshot", "pin"]).exits(0);
    world.child("m", script(HIDDEN));
    has(world.run(&["check"]).exits(1), &[r"Adds\u{e0068}\u{e0069}\u202e up"]);
    world.run(&["snapshot", "pin"]).exits(0);
    world.run(&["check"]).exits(0);
    lacks(world.run(&["describe", "m__add"]).exits(0), &["\u{e0068}"]);
}
