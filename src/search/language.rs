//! General knowledge of English and Chinese: word forms, words that say little, and verbs of action.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::LazyLock;

use super::words::{self, Shape};
use crate::hash::QuickHasher;

/// What a tool does to its object: a row of `ACTIONS`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Action(pub u8);

impl Action {
    pub const LIST: Self = Self(0);
    pub const SEARCH: Self = Self(1);
    pub const GET: Self = Self(2);
    pub const DETAIL: Self = Self(3);
    pub const UNKNOWN: Self = Self(ACTIONS.len() as u8);
    pub const COUNT: usize = ACTIONS.len() + 1;

    pub fn reads(self) -> bool {
        self.0 <= Self::DETAIL.0
    }

    /// A name's action after one more of its words. The first verb decides, but `getOrderDetail` is about the detail.
    pub fn then(self, role: Role, shape: Shape) -> Self {
        match (role, shape) {
            (_, Shape::Single | Shape::Joined) => self,
            (Role::Verb(next), _) if self == Self::UNKNOWN || self.reads() && next == Self::DETAIL => next,
            _ => self,
        }
    }

    /// The other way to read many things, or to read one.
    pub fn neighbour(self) -> Option<Self> {
        self.reads().then_some(Self(self.0 ^ 1))
    }

    /// A word that no text can hold, under which the tools that do this are indexed.
    pub fn word(self) -> String {
        String::from_iter(['#', char::from(self.0)])
    }
}

/// Verbs in one row mean about the same. The rows that only read come first.
const ACTIONS: [&str; 32] = [
    "list enumerate browse 列表 列出 分页 哪些 一覧 목록",
    "search find query lookup look locate 查询 搜索 查找 检索 查詢 搜尋 検索 검색 조회 查 搜 找",
    "get read fetch retrieve show view see display 获取 查看 读取 显示 獲取 取得 看",
    "detail details describe inspect info 详情 详细",
    "create add new make insert generate register append 创建 新增 新建 添加 增加 生成 录入 登记 創建 建立 作成 追加 생성 추가 建 加",
    "update edit modify change set patch alter rename adjust 更新 修改 编辑 更改 变更 设置 调整 編輯 変更 수정 改",
    "delete remove del drop erase destroy clear purge discard 删除 移除 清除 清空 去掉 删掉 刪除 削除 삭제 删",
    "write save store put persist 保存 写入 存储 写",
    "send post publish notify 发送 发布 推送",
    "run execute exec evaluate invoke trigger 执行 运行 触发",
    "start begin launch 启动 开始",
    "stop close kill terminate quit halt 停止 关闭 终止",
    "finish complete 完成 结束",
    "cancel revoke void abort undo 取消 撤销 撤回 作废",
    "approve audit 审核 审批 批准",
    "reject decline deny 驳回 拒绝",
    "submit 提交",
    "confirm 确认",
    "copy duplicate clone 复制 拷贝 克隆",
    "move transfer 移动 转移",
    "convert transform 转换 转化",
    "export download 导出 下载",
    "import upload 导入 上传",
    "enable activate 启用 激活",
    "disable deactivate 禁用 停用",
    "lock freeze 锁定 冻结",
    "unlock unfreeze 解锁 解冻",
    "print 打印",
    "compare diff 比较 对比",
    "merge combine 合并",
    "calculate compute 计算",
    "validate verify 校验 验证",
];

/// Grammar. These are indexed only in names, as in `turn_on`.
const STOP_WORDS: &str = "a an the and or but nor of to in on at by for from with as into onto is are was were be \
    been being am do does did has have had having it its this that these those there their they them he she his her \
    him i we our you your will would shall should can could may might must if then than so such also very just s t \
    d m ll re ve please 的 了 吗 呢 吧 啊 把 是 这 那 我 你 请";

/// Mostly filler, but now and then all that tells two tools apart.
const WEAK_WORDS: &str = "me my us myself yourself what which who whom whose when where why how about above below \
    after before between through during over under up down out off again all any both each every few more most other \
    some many much only own same too no not don here now once while until because within without via per etc around \
    along among across against upon whether either another even still ever never always often already else however \
    therefore like want need help use using used give tell let know try able provide provides thank thanks hi hello \
    hey something anything someone everything one way well really currently specific specified given certain various \
    several different particular possible available good better best sure thing things including regarding based tool tools information \
    帮我 一下 一个 这个 那个 什么 怎么 如何 多少 可以 需要 根据 支持 进行 以及 或者 所有 指定";

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Role {
    Content,
    Stop,
    Weak,
    Verb(Action),
}

impl Role {
    pub fn is_filler(self) -> bool {
        matches!(self, Self::Stop | Self::Weak)
    }
}

/// One word of a text, as its letters or as a number that stands for them.
pub struct Token<T> {
    pub word: T,
    pub shape: Shape,
    pub role: Role,
}

pub fn role(word: &str) -> Role {
    static ROLES: LazyLock<HashMap<&str, Role, QuickHasher>> = LazyLock::new(|| {
        let verbs = ACTIONS.into_iter().zip((0..).map(|row| Role::Verb(Action(row))));
        let lists = verbs.chain([(STOP_WORDS, Role::Stop), (WEAK_WORDS, Role::Weak)]);
        lists.flat_map(|(words, role)| words.split(' ').map(move |word| (word, role))).collect()
    });
    ROLES.get(word).copied().unwrap_or(Role::Content)
}

/// Whether the words hold, at `at`, two characters that are known to be one word.
pub fn is_known_pair<T>(words: &[Token<T>], at: usize) -> bool {
    words.get(at).is_some_and(|token| token.shape == Shape::Pair && token.role != Role::Content)
}

/// Whether a word counts in telling which words are adjacent. `list of users` has two that do.
pub fn has_position(shape: Shape, role: Role) -> bool {
    matches!(shape, Shape::Spaced | Shape::Pair) && role != Role::Stop
}

pub fn is_plural(word: &str) -> bool {
    word.ends_with('s') && stem(word) != word
}

/// The word without its English inflection: `copies`, `copied` and `copying` are all `copi`.
pub fn stem(word: &str) -> Cow<'_, str> {
    let has_vowel = |letters: &[u8]| letters.iter().any(|letter| b"aeiouy".contains(letter));
    let mut letters = word.as_bytes();
    match letters {
        b"news" | [.., b's' | b'u', b's'] | [_, .., b's', b'i', b's'] => {}
        [_, _, .., b's'] => letters = &letters[..letters.len() - 1],
        _ => {}
    }
    if let [rest @ .., b'i', b'n', b'g'] | [rest @ .., b'e', b'd'] = letters
        && rest.len() >= 3
        && has_vowel(rest)
        && !letters.ends_with(b"eed")
    {
        letters = match rest {
            [_, _, .., a, b] if a == b && b.is_ascii() && !b"lsfz".contains(b) => &rest[..rest.len() - 1],
            // `noted` is `note`, not `not`.
            [_, b'a' | b'e' | b'i' | b'o' | b'u', last] if !b"wxy".contains(last) => {
                return [&word[..3], "e"].concat().into();
            }
            _ => rest,
        };
    }
    match letters {
        [_, _, .., b'y'] => [&word[..letters.len() - 1], "i"].concat().into(),
        [_, _, _, _, .., b'e'] | [_, _, b'x' | b'i', b'e'] => word[..letters.len() - 1].into(),
        _ => word[..letters.len()].into(),
    }
}

/// Whether the name's verb is one that reads or lists. A hint for ordering, never for permission.
pub fn reads(name: &str) -> bool {
    let mut action = Action::UNKNOWN;
    words::split(name, |word, shape| action = action.then(role(word), shape));
    action.reads()
}
