//! Random policies over random catalogs, against a model of the rules that shares no code with the bridge.

use super::SEARCHING;
use crate::prelude::*;

const SERVERS: [&str; 3] = ["git", "git__hub", "db"];
const TOOLS: [&str; 6] = ["read", "read_all", "write", "drop", "log__tail", "Read"];

#[derive(Clone, Copy, PartialEq, Debug)]
enum Fate {
    Unreachable,
    Reachable,
    Listed,
}

fn glob(pattern: &[u8], name: &[u8]) -> bool {
    match pattern {
        [] => name.is_empty(),
        [b'*', rest @ ..] => (0..=name.len()).any(|skipped| glob(rest, &name[skipped..])),
        [first, rest @ ..] => name.first() == Some(first) && glob(rest, &name[1..]),
    }
}

fn matches(patterns: &Value, name: &str) -> bool {
    items(patterns).iter().any(|pattern| glob(pattern.as_str().unwrap().as_bytes(), name.as_bytes()))
}

fn fate(config: &Value, server: &str, tool: &str, reads: bool) -> Fate {
    let (entry, full) = (&config["servers"][server], &format!("{server}__{tool}"));
    let listed_if = |condition| if condition { Fate::Listed } else { Fate::Reachable };
    if entry.get("includeTools").is_some_and(|patterns| !matches(patterns, tool))
        || matches(&entry["excludeTools"], tool)
        || (config["readOnly"] == true && !reads)
    {
        Fate::Unreachable
    } else if matches(&config["alwaysVisibleTools"], full) {
        Fate::Listed
    } else if matches(&config["hideTools"], full) {
        Fate::Unreachable
    } else if let Some(patterns) = config.get("exposeTools") {
        listed_if(matches(patterns, full))
    } else {
        listed_if(config["toolMode"] == "flat" || items(&config["resident"]).contains(&json!(full)))
    }
}

fn full_name(random: &mut Random) -> String {
    format!("{}__{}", random.pick(&SERVERS), random.pick(&TOOLS))
}

/// The name, perhaps with stretches replaced by stars, or with a character that only looks like a wildcard.
fn blur(random: &mut Random, mut name: String) -> String {
    for _ in 0..random.below(3) {
        let start = random.below(name.len() + 1);
        let end = start + random.below(name.len() - start + 1);
        name.replace_range(start..end, random.pick::<&str>(&["*", "*", "*", "*", "**", "?", "."]));
    }
    name
}

fn maybe_patterns(random: &mut Random, object: &mut Value, key: &str, name: fn(&mut Random) -> String) {
    if random.one_in(3) {
        let count = random.below(4);
        let pattern = |_| {
            let name = name(random);
            blur(random, name)
        };
        object[key] = (0..count).map(pattern).collect();
    }
}

#[test]
fn list_search_describe_and_every_way_of_calling_agree_with_the_rules() {
    let mut fates = Vec::new();
    for seed in 0..40 {
        let (world, random) = (World::new(), &mut Random(seed));
        let mut config = json!({"toolMode": random.pick(&["flat", "layered"]), "readOnly": random.one_in(6)});
        let vouched = full_name(random);
        config["toolOverrides"] = json!({&vouched: {"readOnly": true}});
        config["resident"] = json!([full_name(random), full_name(random)]);
        // The two that contradict each other get a second chance, so that they often meet.
        for key in ["hideTools", "hideTools", "exposeTools", "alwaysVisibleTools", "alwaysVisibleTools"] {
            maybe_patterns(random, &mut config, key, full_name);
        }
        let mut catalog = Vec::new();
        for server in SERVERS {
            let offered: Vec<_> = TOOLS
                .iter()
                .filter_map(|tool| Some((*tool, random.one_in(2))).filter(|_| !random.one_in(4)))
                .collect();
            let define = |(name, hint): &(&str, bool)| {
                merged(tool(name, &[]), json!({"annotations": {"readOnlyHint": hint}}))
            };
            let mut entry = world.fixture(server, offered.iter().map(define).collect());
            for key in ["includeTools", "excludeTools"] {
                maybe_patterns(random, &mut entry, key, |random| random.pick(&TOOLS).to_string());
            }
            config["servers"][server] = entry;
            catalog.extend(offered.into_iter().map(|(tool, hint)| (server, tool, hint)));
        }

        let mut client = world.serve(config.clone());
        let listed = client.names();
        let mut expected = vec!["bridge_status".to_owned()];
        let (mut reachable, mut has_unlisted_read) = (Vec::new(), false);
        for (server, tool, hint) in catalog {
            let name = format!("{server}__{tool}");
            let reads = hint || name == vouched;
            let fate = fate(&config, server, tool, reads);
            let (exists, case) =
                (fate != Fate::Unreachable, format!("seed {seed}: {name} is {fate:?} in {config}"));
            for (via, arguments, runs) in [
                (name.as_str(), json!({}), exists),
                ("call_tool", json!({"name": name}), exists),
                ("bridge_tool_request", json!({"tool": name}), exists),
                ("call_read_tool", json!({"name": name}), exists && reads),
            ] {
                assert_eq!(
                    text(&client.call(via, arguments)) == format!("{server}:{tool}"),
                    runs,
                    "{via}, {case}"
                );
            }
            assert_eq!(
                client.call("describe_tool", json!({"name": name}))["isError"] != true,
                exists,
                "{case}"
            );
            assert_eq!(client.search(json!({"query": name, "limit": 10})).contains(&name), exists, "{case}");
            let suggestions = client.refused(&format!("{name}x"), json!({}));
            let mut suggested = suggestions.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
            assert!(exists || suggested.all(|word| word != name), "{suggestions}, {case}");
            expected.extend((fate == Fate::Listed).then(|| name.clone()));
            has_unlisted_read |= exists && reads && fate != Fate::Listed;
            reachable.extend(exists.then_some(name));
            fates.push(fate);
        }
        if expected.len() <= reachable.len() {
            expected.extend(SEARCHING.map(String::from));
        }
        expected.extend(has_unlisted_read.then(|| "call_read_tool".into()));
        assert_eq!(listed, sorted(expected), "seed {seed}: {config}");
        client.call("load_toolset", json!({"tools": ["*"]}));
        let loaded = client.names().into_iter().filter(|name| name.contains("__"));
        assert_eq!(sorted(loaded), sorted(&reachable), "seed {seed}: {config}");
        let printed = parse(world.run(&["list", "--all", "--json"]).exits(0));
        let printed = column(items(&printed["tools"]), "name").into_iter().filter(|name| name.contains("__"));
        assert_eq!(sorted(printed), sorted(&reachable), "seed {seed}: {config}");
    }
    for fate in [Fate::Unreachable, Fate::Reachable, Fate::Listed] {
        assert!(fates.iter().filter(|seen| **seen == fate).count() > 40, "too few cases were {fate:?}");
    }
}
