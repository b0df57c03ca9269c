//! Commands that a person pastes into a shell.

#[derive(Clone, Copy, PartialEq)]
#[allow(clippy::enum_variant_names, reason = "PowerShell is its name")]
pub enum Shell {
    Posix,
    /// Its quoting serves PowerShell too, for the words that `suits_both`.
    Cmd,
    PowerShell,
}

/// The typographic ones count as quotes in PowerShell, and are common in Chinese.
const SINGLE_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];
const DOUBLE_QUOTES: [char; 4] = ['"', '“', '”', '„'];

/// Whether cmd and PowerShell both take the word as it is between double quotes.
pub fn suits_both(word: &str) -> bool {
    !word.contains(['$', '`', '%']) && !word.contains(DOUBLE_QUOTES) && !word.ends_with('\\')
}

/// Nothing tells which shell a Windows user has. So this is one line for both if these words allow it, and else
/// one for each.
pub fn for_windows(words: &[&str], line: impl Fn(Shell) -> String) -> String {
    let text = match words.iter().all(|word| suits_both(word)) {
        true => line(Shell::Cmd),
        false => format!("[PowerShell] {} [cmd] {}", line(Shell::PowerShell), line(Shell::Cmd)),
    };
    // cmd cannot quote a line break, and would run what follows it.
    text.replace(char::is_control, "?")
}

impl Shell {
    /// The first word is the program.
    pub fn line(self, words: &[&str]) -> String {
        let program = words.iter().take(1).map(|word| self.program(word));
        let arguments = words.iter().skip(1).map(|word| self.word(word));
        program.chain(arguments).collect::<Vec<_>>().join(" ")
    }

    /// PowerShell takes a first word that starts with a quote for a string, and cmd refuses the `&` that cures
    /// this. Both accept `C:\"Program Files"\a.exe`.
    fn program(self, path: &str) -> String {
        match self {
            Shell::Posix => self.word(path),
            Shell::PowerShell => format!("& {}", self.quote(path)),
            Shell::Cmd => {
                let names = path.split(['\\', '/']);
                let names = names.map(|name| if name.is_empty() { String::new() } else { self.word(name) });
                let path = names.collect::<Vec<_>>().join("\\");
                if path.starts_with('"') { format!(".\\{path}") } else { path }
            }
        }
    }

    /// Quoted only if it has to be.
    pub fn word(self, word: &str) -> String {
        let is_windows = self != Shell::Posix;
        let is_plain = |c: char| c.is_alphanumeric() || "-_./:".contains(c) || is_windows && c == '\\';
        // PowerShell would cut `-a.b` in two.
        let is_cut = is_windows && word.starts_with('-') && word.contains(['.', ':']);
        if !word.is_empty() && word.chars().all(is_plain) && !is_cut { word.into() } else { self.quote(word) }
    }

    pub fn quote(self, word: &str) -> String {
        match self {
            Shell::Posix => format!("'{}'", word.replace('\'', r"'\''")),
            Shell::PowerShell => quote_for_powershell(word),
            Shell::Cmd => quote_for_cmd(word),
        }
    }
}

fn quote_for_powershell(word: &str) -> String {
    let mut quoted = String::from('\'');
    for character in word.chars() {
        if SINGLE_QUOTES.contains(&character) {
            quoted.push(character);
        }
        quoted.push(character);
    }
    quoted + "'"
}

fn quote_for_cmd(word: &str) -> String {
    // The program halves the backslashes that stand before a quote.
    let end_quote = |quoted: &mut String| {
        let backslashes = quoted.len() - quoted.trim_end_matches('\\').len();
        *quoted += &"\\".repeat(backslashes);
        quoted.push('"');
    };
    let mut quoted = String::from('"');
    for character in word.chars() {
        if matches!(character, '"' | '%') {
            end_quote(&mut quoted);
        }
        // cmd expands `%NAME%` between quotes too, and `^` escapes only outside them.
        if character == '%' { quoted += "^%\"" } else { quoted.push(character) }
    }
    end_quote(&mut quoted);
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn windows_line(words: &[&str]) -> String {
        for_windows(words, |shell| shell.line(words))
    }

    #[test]
    fn windows_gets_one_line_where_one_can_serve() {
        assert_eq!(
            windows_line(&[r"C:\Program Files\工具\a.exe", r"D:\配置 夹\c.json", "it's&", "a\r\nb"]),
            r#"C:\"Program Files"\工具\a.exe "D:\配置 夹\c.json" "it's&" "a??b""#
        );
        assert_eq!(windows_line(&[r"\\host\my share\a.exe"]), r#"\\host\"my share"\a.exe"#);
        assert_eq!(windows_line(&["my tools/a.exe"]), r#".\"my tools"\a.exe"#);
        assert_eq!(
            windows_line(&["a.exe", "$it's", "5% \"x\\"]),
            r#"[PowerShell] & 'a.exe' '$it''s' '5% "x\' [cmd] a.exe "$it's" "5"^%" ""x\\""#
        );
    }

    /// `tests/it/windows` does the same with cmd.
    #[cfg(unix)]
    #[test]
    #[ignore = "needs pwsh, which .ci/windows installs"]
    fn powershell_passes_each_word_on_as_it_is() {
        use std::os::unix::fs::PermissionsExt;
        use std::process::Command;
        use std::{env, fs, process};

        let drive = env::temp_dir().join(format!("mcp-bridge-pwsh-{}", process::id()));
        let folder = drive.join("Program Files (x86)/工具 & co");
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("show.exe"), "#!/bin/sh\nprintf '%s\\n' \"$@\"\n").unwrap();
        fs::set_permissions(folder.join("show.exe"), PermissionsExt::from_mode(0o700)).unwrap();
        let shared = [
            r"D:\配置 夹\c.json",
            "--",
            "-wiki",
            "-a.b",
            "007",
            "1kb",
            "a&b|c;d,e",
            "it's ‘x’",
            "(x) {y} @z #!^<>",
        ];
        let apart = ["$HOME $(x)", "`n", "%OS%", "“甲” ‘乙’ it's", "say \"x\"", "a b\\"];
        let (mut script, mut expected) =
            (format!("$null = New-PSDrive C FileSystem '{}'\n", drive.display()), Vec::new());
        for arguments in [&shared[..]].into_iter().chain(apart.chunks(1)) {
            let line = windows_line(&[&[r"C:\Program Files (x86)\工具 & co\show.exe"], arguments].concat());
            assert_eq!(line.starts_with("[PowerShell] "), arguments != shared, "{line}");
            script += line.trim_start_matches("[PowerShell] ").split(" [cmd] ").next().unwrap();
            script += "\n";
            expected.extend_from_slice(arguments);
        }
        let output = Command::new("pwsh")
            .args(["-NoProfile", "-NonInteractive", "-Command", &script])
            .envs([("POWERSHELL_TELEMETRY_OPTOUT", "1"), ("POWERSHELL_UPDATECHECK", "Off")])
            .env("HOME", &drive)
            .output();
        fs::remove_dir_all(drive).unwrap();
        let output = output.unwrap();
        assert_eq!(
            String::from_utf8_lossy(&output.stdout).lines().collect::<Vec<_>>(),
            expected,
            "{output:?}"
        );
    }
}
