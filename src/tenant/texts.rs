//! What the bridge says about tenants, in Chinese and English.

use super::Tenants;
use crate::config::{Language, Org};
use crate::os::shell::{self, Shell};
use crate::protocol::json;
use crate::text::{self, is_han};

const MAX_CHOICES: usize = 40;

pub enum Text<'a> {
    StatusDescription,
    OrgKeyDescription {
        orgs: &'a [&'a Org],
        is_required: bool,
    },
    AnsweredBy(&'a Org),
    /// Follows another text.
    Choices(&'a [&'a Org]),
    NearSpelling(&'a str),
    /// These two hold raw JSON.
    TwoKeys(&'a str, &'a str),
    UnknownOrg(&'a str),
    ListInDirectCall,
    /// The value stays unsaid: a wrong pointer may have found a token.
    UnknownDefault,
    /// The keys of the default that calls have gone to, and of the later one.
    DefaultChanged(&'a str, &'a str),
    /// An argument's name and raw value, and the organization that the call is for.
    OtherOrgMeant(&'a str, &'a str, &'a Org),
    /// A tool's name and its combined description.
    DescriptionsDiffer(&'a str, &'a str),
    /// A parameter's name.
    UnmanagedId(&'a str),
    /// A tool name, and the full names to choose from.
    Ambiguous(&'a str, &'a [String]),
    Unavailable(&'a str, &'a str),
    /// The cause, and an organization to show the login command for.
    NoDefault(String, Option<&'a Org>),
    Unreadable(&'a str),
    NotOffered(&'a Org, &'a str),
    /// A tool's name, and the rule that refuses it.
    NotAllowed(&'a Org, &'a str, &'a str),
    NoTenantId(&'a Org),
    NotLoggedIn(&'a Org, &'a str),
    Expired(&'a Org, &'a str),
}

impl Tenants {
    /// For a cause that another part of the bridge has worded.
    pub fn translate(&self, cause: &str) -> String {
        self.settings.language.translate(cause)
    }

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
            Text::OrgKeyDescription { orgs, is_required } => {
                let named = text::list(
                    orgs.iter().filter_map(|org| Some(format!("{}={}", org.key, org.name.as_ref()?))),
                    MAX_CHOICES,
                );
                let described = if is_required {
                    pick(&[label, "。", &named], format!("The {label}. {named}"))
                } else {
                    pick(
                        &["要访问的", label, "，默认为最近登录的那个。", &named],
                        format!("The {label} (default: last login). {named}"),
                    )
                };
                described.trim_end().into()
            }
            Text::AnsweredBy(org) => pick(
                &["[未传 orgKey，结果来自默认", label, &title(org), "]"],
                format!("[No orgKey was given. Answered by the default {label}: {}]", title(org)),
            ),
            Text::DefaultChanged(used, later) => {
                let [used, later] =
                    [used, later].map(|key| match self.settings.orgs.iter().find(|org| org.key == key) {
                        Some(org) => title(org),
                        None if self.settings.unavailable.iter().any(|(known, _)| known == key) => key.into(),
                        // The value stays unsaid: it may be a token.
                        None => pick(&["配置之外的", label], "one that is not in the config".into()),
                    });
                pick(
                    &[
                        "之前的调用发往默认",
                        label,
                        &used,
                        "，之后有人登录了",
                        &later,
                        "。此后每次调用都请传 orgKey。",
                    ],
                    format!(
                        "Earlier calls went to the default {label} {used}, and then someone logged in to {later}. Pass orgKey in every call from here on."
                    ),
                )
            }
            Text::OtherOrgMeant(key, raw, org) => {
                let (key, raw, org) = (text::shorten(key, 80), text::shorten(raw, 80), title(org));
                pick(
                    &[
                        "参数",
                        &key,
                        "的值是",
                        &raw,
                        "，但此调用会发往",
                        label,
                        &org,
                        "。要选择",
                        label,
                        "，请写 orgKey。",
                    ],
                    format!(
                        "The argument {key:?} is {raw}, but the call would go to the {label} {org}. To choose the {label}, write orgKey."
                    ),
                )
            }
            Text::DescriptionsDiffer(tool, description) => {
                let description = text::shorten(description, 2_000);
                pick(
                    &["工具", tool, "的说明因", label, "而异，必须传 orgKey。\n", &description],
                    format!(
                        "{tool} is not described alike for each {label}, so it needs orgKey.\n{description}"
                    ),
                )
            }
            Text::UnmanagedId(name) => {
                let (name, field) = (json::quote(&text::shorten(name, 80)), &self.settings.tenant_id_field);
                pick(
                    &[
                        "工具的参数 ",
                        &name,
                        " 可以选择",
                        label,
                        "，而 tenantIdField 是",
                        field,
                        "，因此调用不会发送。请在配置中把 tenantIdField 设为 ",
                        &name,
                        "；如果工具两个参数都有，则把它加入 hiddenArgs。",
                    ],
                    format!(
                        "The tool's parameter {name} can choose the {label}, but tenantIdField is {field:?}, so calls are not sent. Set tenantIdField to {name} in the config or, if the tool takes both, add {name} to hiddenArgs."
                    ),
                )
            }
            Text::Choices(orgs) => {
                let choices = text::list(orgs.iter().map(|org| title(org)), MAX_CHOICES);
                pick(
                    &["\n请求未发送。orgKey 可选：", &choices.replace("）, ", "）、")],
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
            Text::ListInDirectCall => pick(
                &["只有通过 call_tool 调用时，orgKey 才能是列表。"],
                "orgKey may be a list only in call_tool.".into(),
            ),
            Text::UnknownDefault => {
                let place = format!(
                    "currentOrgPointer {:?}, {}",
                    self.settings.current_org_pointer, self.settings.token_file
                );
                pick(
                    &["最近登录的", label, "（", &place, "）不在配置中，请传 orgKey。"],
                    format!("The {label} last logged in to ({place}) is not in the config. Pass orgKey."),
                )
            }
            Text::Ambiguous(tool, choices) => {
                let choices = text::list(choices, MAX_CHOICES);
                pick(
                    &["工具名", tool, "不能唯一确定一个工具，请求未发送。请改用：", &choices],
                    format!(
                        "The name {tool} could mean different tools, so nothing was sent. Call one of: {choices}"
                    ),
                )
            }
            Text::Unavailable(key, reason) => pick(
                &[label, key, "不可用：", &self.translate(reason)],
                format!("The {label} {key} is not available: {reason}"),
            ),
            Text::NoDefault(cause, org) => {
                let login = org.filter(|org| org.requires_login).map(login).unwrap_or_default();
                pick(
                    &[
                        "未传 orgKey，也没有最近登录的",
                        label,
                        "（",
                        &self.translate(&cause),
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
                    &self.translate(cause),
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
            Text::NotAllowed(org, tool, rule) => pick(
                &["配置不允许", label, &title(org), "使用工具", tool, "（", &self.translate(rule), "）。"],
                format!(
                    "The config does not allow {tool} for the {label} {} ({rule}), so nothing was run.",
                    title(org)
                ),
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
                &[system, "的", label, &title(org), "未登录（", &self.translate(cause), "）。", &login(org)],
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
        if cfg!(windows) {
            let (program, home) = (&self.settings.login_command, home.replace('\\', "/"));
            return shell::for_windows(&[&home, &org.key], |shell| {
                format!("{program} --home {} --org {}", shell.quote(&home), shell.word(&org.key))
            });
        }
        let is_plain =
            org.key.chars().all(|character| character.is_alphanumeric() || "_-.".contains(character));
        let key = if is_plain { org.key.clone() } else { shell_quote(&org.key) };
        format!("{} --home {} --org {key}", self.settings.login_command, shell_quote(&home))
    }
}

/// Double quotes where every shell takes the text as it is, else single ones.
fn shell_quote(text: &str) -> String {
    match text.contains(['"', '$', '`', '\\', '!', '%']) {
        true => Shell::Posix.quote(text),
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
