use super::*;

fn read(content: impl AsRef<[u8]>) -> Result<String, ReadError> {
    JsonFile::Path(Scratch::new().write("配置 夹/tokens.json", content)).read()
}

#[test]
fn a_file_saved_on_windows_reads_like_a_clean_one() {
    let text = "\u{feff}{\r\n  // 注释\r\n  \"z\": 1917043659912705297,\r\n  \"a\": [\"太仓\",],\r\n}\r\n";
    assert_eq!(read(text).unwrap(), r#"{"z":1917043659912705297,"a":["太仓"]}"#);
}

#[test]
fn other_encodings_are_refused_with_the_remedy() {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for (content, place) in [
        (utf16("\u{feff}{}", u16::to_le_bytes), "line 1, column 1"),
        (utf16("\u{feff}{}", u16::to_be_bytes), "line 1, column 1"),
        (utf16("{}", u16::to_le_bytes), "line 1, column 2"),
        (b"{\n\"\xcc\xab\xb2\xd6\":1}".to_vec(), "line 2"),
    ] {
        let text = read(content).unwrap_err().text;
        assert!(
            ["tokens.json", place, "save it as UTF-8"].iter().all(|words| text.contains(words)),
            "{text}"
        );
    }
}

#[test]
fn a_syntax_error_gives_line_and_column_and_none_of_the_content() {
    let error = read("{\n  \"太仓\": hunter2-token\n}").unwrap_err();
    assert!(error.text.contains("line 2, column 9") && !error.text.contains("hunter2"), "{}", error.text);
    assert!(!error.missing);
}

#[test]
fn only_regular_files_within_the_limit_are_read() {
    let disk = Scratch::new();
    let error = |name| JsonFile::Path(disk.path(name)).read().unwrap_err();
    assert!(error("absent.json").missing);
    assert!(error("").text.contains("is a folder"));
    let large = disk.write("large", vec![b' '; (1 << 20) + 1]);
    assert!(file::read_text(&large, 1).unwrap_err().text.contains("limit of 1 MiB"));
    if cfg!(unix) {
        assert!(std::process::Command::new("mkfifo").arg(disk.path("fifo")).status().unwrap().success());
        assert!(error("fifo").text.contains("pipe"));
    }
}

#[test]
fn the_demo_is_the_same_built_in_and_on_disk() {
    let world = World::new(&[]);
    let on_disk = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/demo/config.json");
    let contents = |settings: Settings| -> Vec<String> {
        let tenancy = settings.tenancy.unwrap();
        let routes = tenancy.routes.iter().flat_map(|route| route.connections.clone());
        let connections = settings.servers.into_iter().map(|server| server.connection).chain(routes);
        let files = connections.map(|connection| match connection.endpoint {
            Endpoint::Fixture(file) => file,
            _ => panic!("the demo must need nothing but its files"),
        });
        files.chain([tenancy.token_file]).map(|file| file.read().unwrap()).collect()
    };
    let built_in = contents(world.select(Selection { demo: true, ..Selection::default() }).clean());
    assert!(built_in.concat().matches("inputSchema").count() > 40);
    assert_eq!(
        built_in,
        contents(world.select(Selection { config: Some(on_disk.into()), ..Selection::default() }).clean())
    );
}
