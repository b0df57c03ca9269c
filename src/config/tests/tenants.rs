use super::*;
use crate::ids::{Id, OrgId, RouteId};

fn config(top: &str, orgs: &str) -> String {
    format!(r#"{{"gateway":"https://gw.test/",{top}"orgs":[{orgs}]}}"#)
}

fn tenancy(world: &World, top: &str, orgs: &str) -> Tenancy {
    world.load(&config(top, orgs)).tenancy.unwrap()
}

fn systems(tenancy: &Tenancy) -> Vec<&str> {
    tenancy.routes.iter().map(|route| route.system.as_str()).collect()
}

fn keys(tenancy: &Tenancy) -> Vec<&str> {
    tenancy.orgs.iter().map(|org| org.key.as_str()).collect()
}

fn http(tenancy: &Tenancy, org: usize) -> &Http {
    let org = &tenancy.orgs[OrgId::new(org)];
    let Endpoint::Http(http) = &tenancy.routes[org.route].connections[org.connection].endpoint else {
        panic!()
    };
    http
}

const THREE: &str = r#"{"key":"a","path":"/s/mes-mcp-server"},{"key":"b","path":"/s/mes-mcp-server"},
    {"key":"c","path":"/s/erp-api"}"#;

#[test]
fn organizations_share_a_route_and_with_equal_headers_a_connection() {
    let world = World::new(&[("MCP_BRIDGE_HEADERS", r#"{"x-b":"env","x-c":"env"}"#)]);
    let orgs = r#"{"key":"a/~","path":"/mes","orgId":1917043659912705297},
        {"key":"b","path":"/mes/","gateway":"HTTPS://GW.test:443","orgId":"07"},
        {"key":"c","path":"/mes","headers":{"X-C":"org"},"requiresLogin":false},
        {"key":"d","path":"/wms","gateway":"http://other/prefix"}"#;
    let tenancy =
        world.load(&config(r#""headers":{"X-A":"top","X-B":"top"},"#, orgs)).clean().tenancy.unwrap();
    let places: Vec<_> = tenancy
        .orgs
        .iter()
        .map(|org| (org.route.index(), org.connection, org.id.as_deref(), org.requires_login))
        .collect();
    assert_eq!(
        places,
        [
            (0, 0, Some("1917043659912705297"), true),
            (0, 0, Some("\"07\""), true),
            (0, 1, None, false),
            (1, 0, None, true)
        ]
    );
    assert_eq!(
        (tenancy.routes[RouteId::new(0)].shared, tenancy.routes[RouteId::new(1)].shared),
        (true, false)
    );
    assert_eq!(pairs(&http(&tenancy, 0).headers), [("X-A", "top"), ("x-b", "env"), ("x-c", "env")]);
    assert_eq!(pairs(&http(&tenancy, 2).headers)[2], ("X-C", "org"));
    assert_eq!(
        [0, 3].map(|org| http(&tenancy, org).url.as_str()),
        ["https://gw.test/mes", "http://other/prefix/wms"]
    );
    assert_eq!(http(&tenancy, 0).flavor, Some(HttpFlavor::Streamable));
}

#[test]
fn gateway_headers_go_to_routes_only() {
    let top = r#""headers":{"Key":"k"},"servers":{"s":{"url":"https://gw.test/s"}},"#;
    assert!(World::new(&[]).load(&config(top, THREE)).clean().http("s").headers.is_empty());
}

#[test]
fn a_headers_variable_that_is_not_json_only_warns() {
    let settings = World::new(&[("MCP_BRIDGE_HEADERS", "{Key:k}")]).load(&config("", THREE));
    settings.assert_warns("`MCP_BRIDGE_HEADERS` is not JSON");
    assert!(http(&settings.tenancy.unwrap(), 0).headers.is_empty());
    assert!(tenancy(&World::new(&[("MCP_BRIDGE_HEADERS", "[]")]), "", THREE).orgs.is_empty());
}

#[test]
fn a_malformed_organization_is_disabled_alone() {
    let world = World::new(&[]);
    for members in [
        r#""name":"no path""#,
        r#""path":".evil.test/x""#,
        r#""path":"@evil.test/x""#,
        r#""path":":8443/x""#,
        r#""path":"//evil.test/x""#,
        r#""path":"/a/../b""#,
        r#""path":"/x","path":"/y""#,
        r#""path":"/x","gateway":"gw.test""#,
        r#""path":"/x","gateway":"https://gw.test?a=b""#,
        r#""path":"/x","gatway":"https://other""#,
        r#""path":"/x","fixture":1"#,
        r#""path":"/x","headers":"Key: k""#,
        r#""path":"/x","orgId":null"#,
        r#""path":"/x","orgId":7.5"#,
        r#""path":"/x","orgId":1917043659912705280.0"#,
        r#""path":"/x","orgId":"""#,
        r#""path":"/x","orgId":1,"orgId":2"#,
        r#""path":"/x","org_id":1"#,
        r#""path":"/x","tenantId":1"#,
        r#""path":"/x"},{"key":"bad","path":"/y""#,
    ] {
        let settings =
            world.load(&config("", &format!(r#"{{"key":"bad",{members}}},{{"key":"good","path":"/g"}}"#)));
        settings.assert_warns("organization bad is not usable");
        let tenancy = settings.tenancy.unwrap();
        assert_eq!((keys(&tenancy), systems(&tenancy)), (vec!["good"], vec!["g"]), "{members}");
        assert!(tenancy.unavailable[0].0 == "bad" && !tenancy.sole_org);
    }
}

#[test]
fn a_route_is_shared_even_with_an_organization_that_is_not_usable() {
    let world = World::new(&[]);
    for other in
        [r#""key":"b","orgId":[]"#, r#""key":"b","disabled":true"#, r#""name":"no key""#, r#""key":"""#]
    {
        let tenancy = tenancy(&world, "", &format!(r#"{{"path":"/x",{other}}},{{"key":"a","path":"/x"}}"#));
        assert!(
            keys(&tenancy) == ["a"] && tenancy.routes[RouteId::new(0)].shared && !tenancy.sole_org,
            "{other}"
        );
    }
    let by_query = tenancy(&world, "", r#"{"key":"a","path":"/x?key=1"},{"key":"b","path":"/x?key=2"}"#);
    assert!(by_query.routes[RouteId::new(0)].shared && http(&by_query, 1).url.ends_with("key=2"));
}

#[test]
fn a_malformed_top_level_gateway_spares_those_that_do_not_use_it() {
    let orgs = r#"[{"key":"a","path":"/a"},{"key":"b","path":"/b","gateway":"http://h"},{"key":"c","fixture":"c.json"}]"#;
    let load = |top| World::new(&[]).load(&format!(r#"{{{top},"orgs":{orgs}}}"#)).tenancy.unwrap();
    assert_eq!(keys(&load(r#""gateway":7"#)), ["b", "c"]);
    assert_eq!(keys(&load(r#""gateway":"http://h","headers":7"#)), ["c"]);
}

#[test]
fn paths_select_routes() {
    for (variables, top, expected) in [
        (&[][..], r#""paths":["/s/erp-api"],"#, &["c"][..]),
        (&[("MES_MCP_PATHS", "mes-mcp-server")], r#""paths":["erp-api"],"#, &[]),
        (&[("MES_MCP_PATHS", "mes-mcp-server")], r#""paths":["erp-api","/s/mes-mcp-server"],"#, &["a", "b"]),
        (&[("MCP_BRIDGE_PATHS", "erp-api")], r#""paths":"erp-api","#, &[]),
        (&[("MES_MCP_PATHS", "mes-mcp-server"), ("MCP_BRIDGE_PATHS", "erp-api, x")], "", &["c"]),
        (&[("MCP_BRIDGE_PATHS", "")], "", &["a", "b", "c"]),
        (&[("MCP_BRIDGE_PATHS", "erp")], "", &[]),
        (&[], r#""paths":"erp-api","#, &[]),
        (&[], r#""paths":[],"#, &[]),
        (&[], r#""path":["erp-api"],"#, &[]),
    ] {
        let settings = World::new(variables).load(&config(top, THREE));
        assert!(!expected.is_empty() || !settings.warnings.is_empty());
        let tenancy = settings.tenancy.unwrap();
        assert_eq!(keys(&tenancy), expected, "{variables:?} {top}");
        assert_eq!((tenancy.unavailable.len(), tenancy.sole_org), (3 - expected.len(), expected.len() == 1));
    }
}

#[test]
fn systems_are_named_from_paths_and_are_unique() {
    let orgs = r#"{"key":"a","path":"/s/tc-mes-mcp-server"},{"key":"b","path":"/1/erp-api"},{"key":"c","path":"/2/erp"},
        {"key":"d","path":"/erp-b"},{"key":"e","fixture":"data/wms-api.json"},{"key":"f","path":"/"},
        {"key":"g","fixture":"x.json","path":"/qms"},{"key":"h","fixture":"./x.json","path":"/qms"},
        {"key":"i","path":"/i","system":"own-api"},{"key":"j","path":"/commands"}"#;
    let top = r#""commands":{"c":{"command":"x"}},"servers":{"qms":{"command":"x"}},"#;
    let settings = World::new(&[]).load(&config(top, orgs));
    settings.assert_warns("server qms is left out");
    assert_eq!(settings.names(), ["commands"]);
    let expected = ["tc-mes", "erp-b-b", "erp-c", "erp-b", "wms", "f", "qms", "own-api", "commands-j"];
    assert_eq!(systems(&settings.tenancy.unwrap()), expected);
}

#[test]
fn the_instances_name_is_the_system_only_of_a_sole_route() {
    let world = World::new(&[]);
    for (top, expected) in [("", &["mes", "erp"][..]), (r#""paths":["erp-api"],"#, &["warehouse"])] {
        world.disk.write("home/.warehouse-mcp-login/config.json", config(top, THREE));
        let settings = world.select(Selection { name: Some("warehouse".into()), ..Selection::default() });
        assert_eq!(systems(&settings.clean().tenancy.unwrap()), expected);
    }
}

fn customs(tenancy: &Tenancy) -> String {
    let Tenancy {
        system_name,
        tenant_label,
        credential_field,
        tenant_id_field,
        code_field,
        login_command,
        ..
    } = tenancy;
    let (hidden, codes) = (tenancy.hidden_args.join("+"), tenancy.invalid_codes.join("+"));
    let pointers = [tenancy.token_pointer.as_str(), &tenancy.current_org_pointer].join(" ");
    format!(
        "{system_name} {tenant_label} {credential_field} {tenant_id_field} {hidden} {code_field} {codes} {login_command} {pointers}"
    )
}

#[test]
fn customisations_and_their_defaults() {
    let world = World::new(&[]);
    let wrong = r#""systemName":"","tenantLabel":null,
        "invalidCodes":[true],"invalidCodeReasons":[],"loginCommand":1,"language":"fr","#;
    for (top, warnings) in [("", 0), (wrong, 6)] {
        let settings = world.load(&config(top, THREE));
        assert_eq!(settings.warnings.len(), warnings);
        let tenancy = settings.tenancy.unwrap();
        assert_eq!(
            customs(&tenancy),
            "MES organization token orgId token+orgId code 401 mcp-multi-login /orgs/{key}/token /current"
        );
        assert!(
            tenancy.home == world.disk.path("etc")
                && tenancy.token_file == JsonFile::Path(world.disk.path("etc/tokens.json"))
        );
    }
    let own = r#""systemName":"PLM","tenantLabel":"site","credentialField":"jwt","tenantIdField":"siteId","codeField":"rc",
        "invalidCodes":[-1.0,"A02"],"invalidCodeReasons":{"-1":"gone"},"loginCommand":"plm-login",
        "tokenPointer":"/{key}","currentOrgPointer":"/last","#;
    let tenancy = tenancy(&world, own, THREE);
    assert_eq!(customs(&tenancy), "PLM site jwt siteId jwt+siteId rc -1+A02 plm-login /{key} /last");
    assert_eq!(pairs(&tenancy.invalid_code_reasons), [("-1", "gone")]);
}

#[test]
fn a_wrong_key_that_decides_about_credentials_leaves_no_route() {
    let world = World::new(&[]);
    let wrong = [
        r#""credentialField":"orgKey","#,
        r#""tenantIdField":"token","#,
        r#""hiddenArgs":"x","#,
        r#""tokenPointer":"a.b","#,
    ];
    for top in wrong {
        let settings = world.load(&config(top, THREE));
        assert_eq!(settings.warnings.len(), 1, "{top}");
        assert!(settings.tenancy.is_none_or(|tenancy| tenancy.routes.is_empty()), "{top}");
    }
}

#[test]
fn the_language_follows_the_names_unless_it_is_set() {
    let world = World::new(&[]);
    let chinese = r#"{"key":"nb","name":"宁波","path":"/a"}"#;
    assert_eq!(tenancy(&world, "", chinese).tenant_label, "组织");
    assert_eq!(tenancy(&world, r#""systemName":"仓储","#, THREE).language, Language::Chinese);
    assert_eq!(tenancy(&world, r#""language":"en","#, chinese).language, Language::English);
    let unselected = format!("{chinese},{THREE}");
    assert_eq!(tenancy(&world, r#""paths":["erp-api"],"#, &unselected).language, Language::Chinese);
}
