//! What the bridge says about tenants, in Chinese and English.

use super::Tenants;
use crate::config::{Language, Org};
use crate::text::{self, is_han};

const MOST_CHOICES: usize = 40;

pub enum Text<'a> {
    StatusDescription,
    OrgKeyDescription(&'a [&'a Org]),
    /// Follows another text.
    Choices(&'a [&'a Org]),
    NearSpelling(&'a str),
    /// These two hold raw JSON.
    TwoKeys(&'a str, &'a str),
    UnknownOrg(&'a str),
    UnknownDefault,
    /// A tool name, and the full names to choose from.
    Ambiguous(&'a str, &'a [String]),
    Unavailable(&'a str, &'a str),
    /// The cause, and an organization to show the login command for.
    NoDefault(String, Option<&'a Org>),
    Unreadable(&'a str),
    NotOffered(&'a Org, &'a str),
    NoTenantId(&'a Org),
    NotLoggedIn(&'a Org, &'a str),
    Expired(&'a Org, &'a str),
}

impl Tenants {
    pub fn say(&self, text: Text) -> String {
        let is_chinese = self.settings.language == Language::Chinese;
        // Chinese is given in pieces, so that spaces come only where Latin meets Han.
        let pick =
            |chinese: &[&str], english: String| if is_chinese { join_chinese(chinese) } else { english };
        let (system, label) = (&*self.settings.system_name, &*self.settings.tenant_label);
        let title = |org: &Org| match &org.name {
            Some(name) if is_chinese => format!("{}（{name}）", org.key),
            Some(name) => format!("{} ({name})", org.key),
            None => org.key.clone(),
        };
        let login = |org: &Org| {
            let command = self.login_command(org);
            pick(
                &["请执行：\n", &command, "\n登录页的图形验证码需要人工完成。登录后直接重试即可，无需重启。"],
                format!(
                    "Run:\n{command}\nA person must finish the captcha on the login page. Then call again; no restart is needed."
                ),
            )
        };
        match text {
            Text::StatusDescription => pick(
                &["查询", system, "的", label, "、登录状态和各后端的状态。本工具不执行登录。"],
                format!(
                    "Shows each {label} of {system} with its login state, and the state of each backend. It logs nobody in."
                ),
            ),
            Text::OrgKeyDescription(orgs) => {
                let named = text::list(
                    orgs.iter().filter_map(|org| Some(format!("{}={}", org.key, org.name.as_ref()?))),
                    MOST_CHOICES,
                );
                let described = pick(
                    &[label, "，默认为最后登录的。", &named],
                    format!("The {label} (default: last login). {named}"),
                );
                described.trim_end().into()
            }
            Text::Choices(orgs) => {
                let choices = text::list(orgs.iter().map(|org| title(org)), MOST_CHOICES);
                pick(
                    &["\n请求未发送。orgKey 可选：", &choices],
                    format!("\nNothing was sent. Choices for orgKey: {choices}"),
                )
            }
            Text::NearSpelling(key) => {
                let key = text::shorten(key, 80);
                pick(
                    &["此工具没有参数", &key, "。要选择", label, "，请写 orgKey。"],
                    format!("This tool has no argument {key:?}. To choose the {label}, write orgKey."),
                )
            }
            Text::TwoKeys(first, second) => {
                let (first, second) = (text::shorten(first, 80), text::shorten(second, 80));
                pick(
                    &["orgKey 出现了两个不同的值：", &first, "、", &second, "。请只传一个。"],
                    format!("orgKey is given twice, as {first} and as {second}. Give it once."),
                )
            }
            Text::UnknownOrg(raw) => {
                let raw = text::shorten(raw, 80);
                pick(&["未知的", label, "：", &raw, "。"], format!("orgKey {raw} names no {label}."))
            }
            Text::UnknownDefault => {
                let place = format!(
                    "currentOrgPointer {:?}, {}",
                    self.settings.current_org_pointer, self.settings.token_file
                );
                pick(
                    &["最后登录的", label, "（", &place, "）不在配置中，请传 orgKey。"],
                    format!("The {label} last logged in to ({place}) is not in the config. Pass orgKey."),
                )
            }
            Text::Ambiguous(tool, choices) => {
                let choices = text::list(choices, MOST_CHOICES);
                pick(
                    &["工具名", tool, "不能唯一确定一个工具，请求未发送。请改用：", &choices],
                    format!(
                        "The name {tool} could mean different tools, so nothing was sent. Call one of: {choices}"
                    ),
                )
            }
            Text::Unavailable(key, reason) => pick(
                &[label, key, "不可用：", reason],
                format!("The {label} {key} is not available: {reason}"),
            ),
            Text::NoDefault(cause, org) => {
                let login = org.filter(|org| org.requires_login).map(login).unwrap_or_default();
                pick(
                    &[
                        "未传 orgKey，也没有最后登录的",
                        label,
                        "（",
                        &cause,
                        "）。请传 orgKey，或先登录。",
                        &login,
                    ],
                    format!(
                        "No orgKey was given, and no {label} has been logged in to ({cause}). Pass orgKey, or log in. {login}"
                    ),
                )
            }
            Text::Unreadable(cause) => pick(
                &[
                    "无法读取 token 文件：",
                    cause,
                    "。如果正在登录，请稍后重试；否则请重新执行",
                    &self.settings.login_command,
                    "。",
                ],
                format!(
                    "The token file cannot be read: {cause}. If a login is under way, call again; else run {} again.",
                    self.settings.login_command
                ),
            ),
            Text::NotOffered(org, tool) => pick(
                &[label, &title(org), "不提供工具", tool, "。"],
                format!("The {label} {} does not offer {tool}.", title(org)),
            ),
            Text::NoTenantId(org) => pick(
                &[
                    label,
                    &title(org),
                    "与其他",
                    label,
                    "共用一个后端，却没有配置 orgId，网关会返回别的",
                    label,
                    "的数据。请求未发送。请在配置中补上 orgId。",
                ],
                format!(
                    "The {label} {} shares its route and has no orgId, so the gateway would answer for another {label}. Nothing was sent. Set its orgId in the config.",
                    title(org)
                ),
            ),
            Text::NotLoggedIn(org, cause) => pick(
                &[system, "的", label, &title(org), "未登录（", cause, "）。", &login(org)],
                format!("The {label} {} is not logged in to {system} ({cause}). {}", title(org), login(org)),
            ),
            Text::Expired(org, code) => {
                let reason = self.settings.invalid_code_reasons.iter().find(|(known, _)| known == code);
                let reason = reason.map_or(code.into(), |(_, reason)| format!("{code}: {reason}"));
                pick(
                    &[system, "的", label, &title(org), "登录已失效（", &reason, "）。", &login(org)],
                    format!(
                        "The {system} login of the {label} {} has expired (code {reason}). {}",
                        title(org),
                        login(org)
                    ),
                )
            }
        }
    }

    /// Quoted so that it can be pasted into a shell.
    pub fn login_command(&self, org: &Org) -> String {
        let home = self.settings.home.to_string_lossy();
        let is_plain =
            org.key.chars().all(|character| character.is_alphanumeric() || "_-.".contains(character));
        let key = if is_plain { org.key.clone() } else { shell_quote(&org.key) };
        format!("{} --home {} --org {key}", self.settings.login_command, shell_quote(&home))
    }
}

/// Double quotes where every shell takes the text as it is, else the single quotes of sh or PowerShell.
fn shell_quote(text: &str) -> String {
    let text = if cfg!(windows) { text.trim_start_matches(r"\\?\").replace('\\', "/") } else { text.into() };
    match text.contains(['"', '$', '`', '\\', '!', '%']) {
        true => format!("'{}'", text.replace('\'', if cfg!(windows) { "''" } else { r"'\''" })),
        false => format!("\"{text}\""),
    }
}

fn join_chinese(pieces: &[&str]) -> String {
    let mut joined = String::new();
    for piece in pieces {
        if let Some((left, right)) = joined.chars().next_back().zip(piece.chars().next())
            && (is_han(left) && right.is_ascii_alphanumeric()
                || left.is_ascii_alphanumeric() && is_han(right))
        {
            joined.push(' ');
        }
        joined.push_str(piece);
    }
    joined
}
