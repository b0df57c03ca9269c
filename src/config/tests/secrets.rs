use super::*;

#[test]
fn secrets_are_found_wherever_they_are_written() {
    let world = World::new(&[
        ("HTTPS_PROXY", "me:S3cret01@proxy:1"),
        ("API_TOKEN", "S3cret02"),
        ("PASSED_KEY", "S3cret03"),
        ("PLAIN", "S3cret04"),
        ("MCP_BRIDGE_HEADERS", r#"{"Cookie":"S3cret05"}"#),
    ]);
    world.disk.write("etc/.env", "DB_PASSWORD=S3cret06\nDB=postgres://me:S3cret07@db");
    world.disk.write("etc/key", "S3cret08\n");
    let config = r#"{"gateway":"https://S3cret09@gw","proxy":"http://me:S3cret10@p",
        "orgs":[{"key":"a","path":"/a?sig=S3cret11","headers":{"X-Api-Key":"S3cret12"}}],"servers":{
        "child":{"command":"x","args":["${API_TOKEN}","${file:key}","--token","S3cret13","--api-key=S3cret14"],
                 "passEnv":["PASSED_*"],"envFile":".env","env":{"MY_SECRET":"S3cret15"}},
        "remote":{"url":"https://me:S3cret%316@h/?key=S3cret17","headers":{"Authorization":"Bearer ${PLAIN}"}},
        "funnel":{"url":"https://h","auth":{"type":"bearer","token":"S3cret18"}}}}"#;
    let (settings, found) = world.load_with_secrets("etc/c.json", config);
    assert_eq!(settings.clean().tenancy.unwrap().routes.iter().next().unwrap().system, "a");
    for number in 1..=18 {
        assert_eq!(found.mask_error(&format!("S3cret{number:02}")), "***", "{number}");
    }
}

#[test]
fn ordinary_text_is_not_masked() {
    let world = World::new(&[]);
    let key_file = world.disk.write("key.pem", "").display().to_string();
    let url = "https://app:pw@h/mcp?v=1&toolset=repositories&key=abc";
    let config = format!(
        r#"{{"servers":{{"a":{{"url":"{url}"}},"b":{{"command":"x","env":{{"KEY_FILE":{},"AUTH":"none"}}}}}}}}"#,
        crate::protocol::json::quote(&key_file)
    );
    let secrets = world.load_with_secrets("c.json", &config).1;
    let ordinary = format!("app lists 1 of the repositories, abc, env=1, none, {key_file}");
    assert_eq!(secrets.mask_error(&ordinary), ordinary);
    assert_eq!(secrets.mask_error(url).replace(crate::secrets::MASK, ""), "https:h/mcp");
}

#[test]
fn no_warning_quotes_a_value() {
    let world = World::new(&[("MCP_BRIDGE_HEADERS", "Authorization: S3cret"), ("MCP_BRIDGE_LOG", "S3cret")]);
    world.disk.write("etc/.env", "S3cret");
    let settings = world.load(
        r#"{"gateway":"S3cret","orgs":[{"key":"a","path":"S3cret"}],"paths":["/x?key=S3cret"],"servers":{
            "a":{"url":"htp://h?key=S3cret"},
            "b":{"url":"http://h","headers":{"Authorization: S3cret":""}},
            "c":{"url":"http://h","headers":{"Key":"S3cret\u0001"}},
            "d":{"command":"x","env":{"KEY":"$S3cret"}},
            "e":{"command":"x","env":{"KEY":"a${S3cret!}"}},
            "f":{"command":"x","env":["KEY=S3cret"]},
            "g":{"command":"x","envFile":".env"}}}"#,
    );
    assert_eq!(settings.warnings.len(), 11, "{:?}", settings.warnings);
    assert!(!settings.warnings.concat().contains("S3cret"), "{:?}", settings.warnings);
}
