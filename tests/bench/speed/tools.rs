//! Made-up tools of about 500 bytes, the same in every run.

use serde_json::{Value, json};

use crate::random::Random;

const ACTIONS: &str = "approve archive assign audit cancel compare create delete duplicate estimate export fetch \
    import list merge publish reconcile restore update validate";
const KINDS: &str = "annual billing branch bulk campaign carrier compliance customer dealer domestic draft \
    employee equipment external factory fleet franchise inbound insurance internal laboratory legal maintenance \
    marketing monthly outbound overdue overseas partner payroll project purchase quality recurring regional retail \
    safety supplier vendor warehouse";
const THINGS: &str = "account address agreement alert allocation appointment asset attachment balance booking \
    budget catalog certificate checklist claim comment complaint contract coupon dashboard delivery deposit \
    discount document expense forecast incident inspection invoice ledger licence manifest meeting milestone \
    order parcel payment permit policy quote receipt refund report schedule shipment subscription survey ticket \
    timesheet voucher";
const REMARKS: &[&str] = &[
    "Needs the editor role in the workspace.",
    "Large answers come in pages of at most 100 rows.",
    "Times are in UTC unless a zone is given.",
    "The owner is told by e-mail when it finishes.",
    "Fails if another user holds the lock.",
    "Amounts are in minor units, such as cents.",
    "Each change is kept in the history for 90 days.",
    "Runs in the background and returns a job handle.",
    "Closed periods are skipped, with a warning.",
    "Safe to repeat with the same idempotency key.",
    "Limited to 60 requests a minute for each user.",
];
const PARAMETERS: &[(&str, &str, &str)] = &[
    ("pageSize", "integer", "Rows on one page, from 1 to 100"),
    ("cursor", "string", "Where the previous page ended"),
    ("createdAfter", "string", "An ISO 8601 date or timestamp"),
    ("ownerEmail", "string", "The person who is responsible"),
    ("dryRun", "boolean", "Show the effect, change nothing"),
    ("currency", "string", "A three-letter ISO 4217 code"),
    ("costCenter", "string", "The unit that is charged"),
    ("reason", "string", "Free text for the history"),
    ("minAmount", "number", "Leave out anything smaller"),
    ("includeClosed", "boolean", "Also look at finished ones"),
    ("locale", "string", "The language of labels and dates"),
    ("revision", "integer", "Refuse if it has changed since"),
    ("sortBy", "string", "A field; prefix - to reverse"),
];

/// The action, kind and thing of each tool, in a scattered order. There are 40,000, all different.
pub fn topics() -> impl Iterator<Item = [&'static str; 3]> {
    let [actions, kinds, things] = [ACTIONS, KINDS, THINGS].map(|words| words.split(' ').collect::<Vec<_>>());
    let (a, k, t) = (actions.len(), kinds.len(), things.len());
    (0..a * k * t).map(|n| n * 7919).map(move |n| [actions[n % a], kinds[n / a % k], things[n / a / k % t]])
}

/// The tool that the benchmark calls, and searches for to see that its backend has loaded.
pub fn heartbeat(backend: usize) -> String {
    format!("get_heartbeat_{backend}")
}

/// One backend's tools as a JSON array. A gateway's tools also take a token and a tenant id.
pub fn list(backend: usize, count: usize, tenant: bool) -> String {
    let mut random = Random(backend as u64);
    let tool = |name: String, description: String, required: &str, mut properties: Value| {
        if tenant {
            properties["token"] = json!({"type": "string"});
            properties["orgId"] = json!({"type": "integer"});
        }
        let schema = json!({"type": "object", "properties": properties, "required": [required]});
        json!({"name": name, "description": description, "inputSchema": schema}).to_string()
    };
    let echo = json!({"text": {"type": "string"}});
    let mut tools =
        vec![tool(heartbeat(backend), "Report the heartbeat of this service.".into(), "text", echo)];
    for [action, kind, thing] in topics().skip(backend * count).take(count - 1) {
        let id = format!("{thing}Id");
        let mut properties = json!({&id: {"type": "string", "description": format!("Which {thing} to use")}});
        for _ in 0..2 + random.below(2) {
            let (name, kind, description) = *random.pick(PARAMETERS);
            properties[name] = json!({"type": kind, "description": description});
        }
        let (verb, remarks) =
            (action[..1].to_uppercase() + &action[1..], [(); 2].map(|()| *random.pick(REMARKS)));
        let description = format!("{verb} the {kind} {thing} of a team. {}", remarks.join(" "));
        tools.push(tool(format!("{action}_{kind}_{thing}"), description, &id, properties));
    }
    format!("[{}]", tools.join(","))
}

/// Text that takes at least `bytes` as a JSON string: `log` lines, or `json` rows in a gateway's
/// envelope, where every sixth byte is an escaped quote.
pub fn text(style: &str, bytes: usize) -> String {
    let row = |n: usize| match style {
        "json" => format!(
            r#"{{"id":{n},"material":"M-{:05}","state":"released","quantity":{}}},"#,
            n % 9973,
            n % 500
        ),
        _ => format!(
            "2026-03-14T09:26:53Z INFO shipment {n} left dock {} for \"Rotterdam\" with its papers signed\n",
            n % 40
        ),
    };
    let (mut rows, mut size) = (String::new(), 0);
    for row in (0..).map(row) {
        if size >= bytes {
            break;
        }
        size += row.len() + row.matches(['"', '\n']).count();
        rows += &row;
    }
    if style == "json" { format!(r#"{{"code":200,"data":[{rows}{{}}]}}"#) } else { rows }
}
