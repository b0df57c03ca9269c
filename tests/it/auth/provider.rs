//! A protected server with the tool `act`, and its authorization server. Refresh tokens rotate with no grace.
//!
//! The script's `resource`, `metadata` and `token` are merged into those answers. `tokenStatus` is the token
//! endpoint's status, and `tokenError` its whole answer. `hold` keeps that endpoint's answers back.
//! `refusal` is how calls are refused: its `status`, its `challenge`, and whether it is `underId`.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::prelude::*;

/// In every token.
pub const SECRET: &str = "s3cr3t";

#[derive(Default)]
pub struct State {
    pub script: Value,
    pub access: Option<String>,
    pub issued: usize,
    refresh: Option<String>,
    requests: Vec<Request>,
}

pub struct Provider {
    server: Server,
    state: Arc<Mutex<State>>,
}

impl Provider {
    pub fn start(script: Value) -> Provider {
        let state = Arc::new(Mutex::new(State { script, ..State::default() }));
        let shared = Arc::clone(&state);
        Provider { server: Server::start(move |request, response| handle(&shared, request, response)), state }
    }

    pub fn url(&self, path: &str) -> String {
        self.server.url(path)
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn set(&self, key: &str, value: Value) {
        self.state().script[key] = value;
    }

    pub fn requests(&self, path: &str) -> Vec<Request> {
        self.state().requests.iter().filter(|request| request.path == path).cloned().collect()
    }

    /// Where the browser is sent when the person agrees.
    pub fn approve(&self, link: &str) -> String {
        assert!(link.starts_with(&self.url("/authorize?")), "{link}");
        format!("{}?code={SECRET}-code&state={}", field(link, "redirect_uri"), field(link, "state"))
    }
}

/// A value in a query or form, or nothing.
pub fn field(form: &str, name: &str) -> String {
    let value = form.split(['?', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let mut pieces = value.unwrap_or_default().split('%');
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |text, piece| {
        format!("{text}{}{}", char::from(u8::from_str_radix(&piece[..2], 16).unwrap()), &piece[2..])
    })
}

fn handle(shared: &Mutex<State>, request: &Request, response: &mut Response) {
    let mut state = shared.lock().unwrap();
    state.requests.push(request.clone());
    let (root, script) = (format!("http://{}", request.header("host").unwrap()), state.script.clone());
    let scripted =
        |key: &str, usual: Value| merged(usual, script.get(key).cloned().unwrap_or(json!({}))).to_string();
    match request.path.as_str() {
        "/mcp" => {
            let token = request.header("authorization").and_then(|header| header.strip_prefix("Bearer "));
            if token.is_some() && token == state.access.as_deref() {
                let refusal = &script["refusal"];
                if refusal.is_null() || !request.body.contains("tools/call") {
                    return list_act(request, response);
                }
                let id = if refusal["underId"] == true { request.json()["id"].clone() } else { Value::Null };
                let body = json!({"jsonrpc": "2.0", "id": id, "error": {"code": 1, "message": token}});
                return response
                    .header("WWW-Authenticate", refusal["challenge"].as_str().unwrap_or("Bearer"))
                    .send(refusal["status"].as_u64().unwrap() as u16, "application/json", &body.to_string());
            }
            let challenge = format!(r#"Bearer scope="read", resource_metadata="{root}/resource""#);
            response.header("WWW-Authenticate", &challenge).send(401, "text/plain", token.unwrap_or_default());
        }
        "/resource" => {
            let usual = json!({"resource": format!("{root}/mcp"), "authorization_servers": [root]});
            response.json(&scripted("resource", usual));
        }
        "/.well-known/oauth-authorization-server" => response.json(&scripted(
            "metadata",
            json!({"issuer": root, "code_challenge_methods_supported": ["S256"],
                "authorization_endpoint": format!("{root}/authorize"), "token_endpoint": format!("{root}/token"),
                "registration_endpoint": format!("{root}/register"), "revocation_endpoint": format!("{root}/revoke")}),
        )),
        "/register" => response.send(201, "application/json", r#"{"client_id":"registered"}"#),
        "/revoke" => response.status(200),
        "/token" => {
            let status = script["tokenStatus"].as_u64().unwrap_or(200) as u16;
            if let Some(error) = script.get("tokenError").filter(|error| !error.is_null()) {
                return response.send(status, "application/json", &error.to_string());
            }
            let presented = field(&request.body, "refresh_token");
            if !presented.is_empty() && Some(presented) != state.refresh {
                return response.send(400, "application/json", r#"{"error":"invalid_grant"}"#);
            }
            state.issued += 1;
            let [access, refresh] = ["access", "refresh"].map(|kind| format!("{SECRET}-{kind}-{}", state.issued));
            let answer = scripted("token", json!({"access_token": access, "refresh_token": refresh, "expires_in": 3600}));
            state.access = Some(access);
            if answer.contains(&refresh) {
                state.refresh = Some(refresh);
            }
            drop(state);
            eventually("the release", || (shared.lock().unwrap().script["hold"] != true).then_some(()));
            response.send(status, "application/json", &answer);
        }
        _ => response.status(404),
    }
}
