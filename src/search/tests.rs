use std::collections::HashSet;

use super::index::MAX_NEW_WORDS;
use super::segment::MAX_DOCUMENTS;
use super::*;
use crate::random::Random;

/// Tools as `name | description | params | keywords | details`, by system. Entries are numbered in the order given.
struct Catalog {
    index: Index,
    names: Vec<Vec<String>>,
}

fn load(index: &mut Index, group: usize, system: &str, tools: &[impl AsRef<str>]) -> Vec<String> {
    index.reset(group, system);
    let add = |tool: &str| {
        let mut parts = tool.split('|').map(str::trim);
        let [name, description, params, keywords, details] =
            std::array::from_fn(|_| parts.next().unwrap_or(""));
        index.add(group, &Document { name, description, params, keywords: &[keywords], details });
        name.to_owned()
    };
    let names = tools.iter().map(AsRef::as_ref).map(add).collect();
    index.finish(group);
    names
}

impl Catalog {
    fn new(systems: &[(&str, &[&str])]) -> Self {
        let mut index = Index::default();
        let groups = systems.iter().enumerate();
        let names = groups.map(|(group, (system, tools))| load(&mut index, group, system, tools)).collect();
        Self { index, names }
    }

    fn of(tools: &[&str]) -> Self {
        Self::new(&[("system", tools)])
    }

    fn run(&self, text: &str, all_words: bool) -> Found {
        self.index.search(&Query { text, all_words, limit: usize::MAX }, number)
    }

    fn names(&self, found: Found) -> Vec<&str> {
        found.hits.iter().map(|hit| &*self.names[hit.doc.group][hit.doc.position]).collect()
    }

    fn find(&self, text: &str) -> Vec<&str> {
        self.names(self.run(text, false))
    }

    #[track_caller]
    fn assert_first(&self, cases: &[(&str, &str)]) {
        for (text, name) in cases {
            assert_eq!(self.find(text).first(), Some(name), "{text}");
        }
    }
}

impl Found {
    fn entries(&self) -> Vec<usize> {
        self.hits.iter().map(|hit| hit.entry).collect()
    }
}

fn number(id: DocId) -> Option<usize> {
    Some(id.group * 1_000 + id.position)
}

#[test]
fn a_name_outweighs_a_parameter_and_that_a_description() {
    let catalog = Catalog::of(&[
        "first | Zebra things | id",
        "second | Other things | id zebra",
        "zebra_third | Things",
    ]);
    assert_eq!(catalog.find("zebra"), ["zebra_third", "second", "first"]);
}

#[test]
fn finds_by_system_keyword_and_the_end_of_a_long_description() {
    let long = format!("long | {} Aardvark.", "Some filler text. ".repeat(400));
    let catalog = Catalog::new(&[("shop", &["ping", "pay | | | 结账 checkout", &long]), ("bank", &["ping"])]);
    catalog.assert_first(&[("checkout", "pay"), ("结账", "pay"), ("aardvark", "long")]);
    assert_eq!(catalog.run("bank ping", false).entries()[0], 1_000);
}

#[test]
fn adjacent_words_rank_together() {
    let catalog = Catalog::of(&["team_plan_review", "review_team_plan", "plan_of_review_team"]);
    assert_eq!(catalog.find("team plan review")[0], "team_plan_review");
    assert_eq!(catalog.find("review the team plan")[0], "review_team_plan");
    assert_eq!(catalog.find("review team").last(), Some(&"team_plan_review"));
}

#[test]
fn details_find_what_nothing_else_does_and_make_no_word_less_telling() {
    let mut tools = vec!["a | Shows zebras", "b | Shows lions", "c | Shows lions"];
    tools.extend(["d | | | | zebras zebras zebras okapi"; 5]);
    let catalog = Catalog::of(&tools);
    assert_eq!(catalog.find("zebras lions")[..3], ["a", "b", "c"]);
    assert_eq!(catalog.find("okapis"), ["d"; 5]);
}

#[test]
fn an_exact_name_comes_first() {
    let catalog = Catalog::of(&["list_order | order order", "Order", "order", "to", "🙂"]);
    catalog.assert_first(&[("order", "order"), (" Order ", "Order"), ("to", "to"), ("🙂", "🙂")]);
}

#[test]
fn word_forms_abbreviations_and_compounds_match() {
    let tools = [
        "sendInvoice",
        "sendMail",
        "copy_entry",
        "tag_repository",
        "login | Uses OAuth",
        "pull | From github",
    ];
    Catalog::of(&tools).assert_first(&[
        ("send email", "sendMail"),
        ("copying entries", "copy_entry"),
        ("tagged", "tag_repository"),
        ("repo", "tag_repository"),
        ("oauth", "login"),
        ("GitHub", "pull"),
    ]);
}

#[test]
fn inflections_share_a_stem() {
    let stem = language::stem;
    for forms in [
        "copy copies copied copying",
        "box boxes",
        "note notes noted",
        "run runs running",
        "id ids",
        "status statuses",
        "add added",
        "create creates creating",
        "process processes processed",
        "fill filled",
    ] {
        assert_eq!(forms.split(' ').map(stem).collect::<HashSet<_>>().len(), 1, "{forms}");
    }
    for (a, b) in [("news", "new"), ("note", "not"), ("string", "str"), ("feed", "fee")] {
        assert!(stem(a) != stem(b), "{a}");
    }
}

#[test]
fn a_bare_noun_reads_and_a_verb_picks_its_action_in_either_language() {
    let catalog = Catalog::of(&[
        "createCar | 新增车辆，需填写车牌",
        "deleteCar | 删除车辆",
        "exportCar | 导出车辆",
        "getCarDetail | 获取车辆详情",
        "queryCar | 分页查询车辆列表，支持按车牌筛选",
        "queryCarRental | 分页查询车辆租赁列表",
        "washCar | 清洗车辆",
    ]);
    catalog.assert_first(&[
        ("car", "queryCar"),
        ("车辆", "queryCar"),
        ("车辆详情", "getCarDetail"),
        ("remove a car", "deleteCar"),
        ("创建车辆", "createCar"),
        ("导出 car", "exportCar"),
        ("清洗车辆", "washCar"),
        ("租赁", "queryCarRental"),
    ]);
}

#[test]
fn the_first_verb_of_a_name_says_whether_it_reads() {
    assert!(["getOrder", "order_list", "查询工单"].into_iter().all(reads));
    assert!(!["deleteList", "update_detail", "order", ""].into_iter().any(reads));
}

#[test]
fn unspaced_scripts_need_no_dictionary() {
    let tools = [
        "a | 查询订单",
        "b | 获取指定城市的天气",
        "c | メールを送信します",
        "d | 날씨를 알려줍니다",
        "查询工单",
    ];
    Catalog::of(&tools).assert_first(&[
        ("查询北京的天气", "b"),
        ("メール送信", "c"),
        ("날씨", "d"),
        ("工单", "查询工单"),
    ]);
}

#[test]
fn filler_reorders_hits_but_makes_none() {
    let catalog = Catalog::of(&["turn_off_lamp", "turn_on_lamp", "whoami | Says who you are"]);
    catalog.assert_first(&[
        ("lamp on", "turn_on_lamp"),
        ("lamp off", "turn_off_lamp"),
        ("who am I", "whoami"),
    ]);
    assert!(catalog.find("who is on xylophone").is_empty());
}

#[test]
fn only_a_word_with_no_hit_is_corrected() {
    let catalog = Catalog::of(&["create_directory", "delete_directory", "form", "fork"]);
    let found = catalog.run("delte Directroy", false);
    let pair = |typed: &str, used: &str| (typed.to_owned(), used.to_owned());
    assert_eq!(found.corrections, [pair("delte", "delete"), pair("directroy", "directory")]);
    assert_eq!(catalog.names(found)[0], "delete_directory");
    assert_eq!(catalog.find("forks"), ["fork"]);
    assert!(catalog.run("forks directories dire", false).corrections.is_empty());
}

#[test]
fn all_words_means_every_word_itself() {
    let catalog =
        Catalog::of(&["delete_issue", "remove_issue", "delete_file", "a | 查询所有物料", "b | 查询材料"]);
    let find = |text| catalog.names(catalog.run(text, true));
    assert_eq!(find("delete the issues"), ["delete_issue"]);
    assert_eq!(find("查询物料"), ["a"]);
    assert!(find("delete xylophone").is_empty() && find("delete filesystem").is_empty());
}

#[test]
fn a_task_prefers_the_system_that_matches_as_a_whole() {
    let catalog = Catalog::new(&[("a", &["save_draft", "ping"]), ("b", &["save_draft", "slide_layout"])]);
    let hits =
        catalog.run("choose a layout for each slide of the talk and then save the draft", false).entries();
    assert_eq!(hits.last(), Some(&0));
    assert_eq!(catalog.run("save draft", false).entries(), [0, 1_000]);
}

#[test]
fn an_empty_document_does_not_reveal_its_system() {
    let found = Catalog::new(&[("payroll", &[""])]).run("payroll payrol", false);
    assert!(found.hits.is_empty() && found.corrections.is_empty());
}

#[test]
fn a_reset_group_leaves_nothing_behind() {
    let mut catalog = Catalog::new(&[("a", &["list_giraffes"]), ("b", &["list_penguins"])]);
    assert_eq!(catalog.run("girafes", false).corrections.len(), 1);
    let mut sizes = HashSet::new();
    for round in 100..200 {
        load(&mut catalog.index, 0, "a", &[format!("list_{round}")]);
        sizes.insert(catalog.index.vocabulary.size());
    }
    assert_eq!(sizes.len(), 1);
    let found = catalog.run("girafes giraffes", false);
    assert!(found.hits.is_empty() && found.corrections.is_empty());
    catalog.index.reset(0, "");
    catalog.index.reset(1, "");
    assert_eq!((catalog.index.vocabulary.size().0, catalog.index.vocabulary.total_documents), (0, 0));
}

#[test]
fn huge_texts_are_cut_safely() {
    let han: String = ('\u{4e00}'..'\u{9fff}').collect();
    for text in ["x ".repeat(100_000), "aB".repeat(100_000), "9".repeat(100_000), "🙂".repeat(50_000), han]
    {
        let catalog = Catalog::of(&[&format!("{text}|needle {text}|{text}|{text}")]);
        assert_eq!(catalog.run(&format!("needle {text}"), false).entries(), [0]);
        assert_eq!(catalog.run(&text, true).entries(), [0]);
    }
}

#[test]
fn a_flood_of_new_words_is_bounded_and_spares_other_groups() {
    let numbers = |tool: usize| (0..2_000).map(|at| format!("{} ", tool * 2_000 + at)).collect::<String>();
    let flood: Vec<_> = (0..150).map(|tool| format!("flood | {}", numbers(tool))).collect();
    let mut index = Index::default();
    load(&mut index, 0, "a", &flood);
    assert!(index.vocabulary.len() < MAX_NEW_WORDS + 10_000);
    load(&mut index, 1, "b", &[format!("other | {} needle", "word ".repeat(100))]);
    let find = |text| index.search(&Query { text, all_words: false, limit: 5 }, number).entries();
    assert_eq!((find("298000"), find("needle")), (vec![149], vec![1_000]));
}

const PIECES: &[&str] = &[
    "get",
    "List",
    "delete",
    "order",
    "orders",
    "ordre",
    "Invoice",
    "invoicing",
    "email",
    "mail",
    "the",
    "my",
    "URL",
    "42",
    " ",
    " ",
    " ",
    "_",
    ". ",
    "\n",
    "查询",
    "物料",
    "加",
    "的",
    "。",
    "，",
    "é",
    "İ",
    "ß",
    "Ж",
    "aaက",
    "ing",
    "🙂",
    "\0",
    "\u{202e}",
    "# ",
    "```",
    "**",
    "[",
    "](",
    ")",
    "<",
    "</",
    ">",
    ":",
];

fn random_tools(random: &mut Random, most: usize) -> Vec<String> {
    let count = random.below(most);
    (0..count).map(|_| [3, 12, 3, 1, 5].map(|most| random.text(PIECES, most)).join("|")).collect()
}

#[test]
fn results_do_not_depend_on_the_order_or_number_of_refreshes() {
    let mut random = Random(1);
    for _ in 0..20 {
        let groups: Vec<_> = (0..4).map(|_| random_tools(&mut random, 40)).collect();
        let (mut fresh, mut worn) = (Index::default(), Index::default());
        for _ in 0..8 {
            load(&mut worn, random.below(4), "old", &random_tools(&mut random, 40));
        }
        for (group, tools) in groups.iter().enumerate() {
            load(&mut fresh, group, "new", tools);
            load(&mut worn, 3 - group, "new", &groups[3 - group]);
        }
        for _ in 0..50 {
            let query = Query { text: &random.text(PIECES, 20), all_words: random.one_in(4), limit: 10 };
            let (a, b) = (fresh.search(&query, number), worn.search(&query, number));
            assert_eq!((a.hits, a.more, a.corrections), (b.hits, b.more, b.corrections), "{}", query.text);
        }
    }
}

#[test]
fn a_shared_group_ranks_as_if_it_had_been_indexed_by_itself() {
    let mut random = Random(4);
    for _ in 0..10 {
        let (mut shared, mut plain) = (Index::default(), Index::default());
        let mut groups = vec![Vec::new(); 5];
        for group in 0..groups.len() {
            shared.reset(group, "");
        }
        for _ in 0..15 {
            let (group, like, system) = (random.below(5), random.below(5), random.text(PIECES, 3));
            if groups[like].is_empty() || random.one_in(4) {
                let max_tools = *random.pick(&[10, 10, 2 * MAX_DOCUMENTS]);
                groups[group] = random_tools(&mut random, max_tools);
                load(&mut shared, group, &system, &groups[group]);
            } else {
                groups[group] = groups[like].clone();
                shared.share(group, &system, like);
            }
            load(&mut plain, group, &system, &groups[group]);
            for _ in 0..10 {
                let limit = *random.pick(&[1, 10, usize::MAX]);
                let query = Query { text: &random.text(PIECES, 20), all_words: random.one_in(4), limit };
                let entry = *random.pick(&[number, |id: DocId| Some(id.position)]);
                let (a, b) = (shared.search(&query, entry), plain.search(&query, entry));
                assert_eq!(
                    (a.hits, a.more, a.corrections),
                    (b.hits, b.more, b.corrections),
                    "{}",
                    query.text
                );
            }
        }
        for group in 0..groups.len() {
            shared.reset(group, "");
        }
        assert_eq!((shared.vocabulary.size().0, shared.vocabulary.total_documents), (0, 0));
    }
}

#[test]
fn a_half_added_group_survives_work_on_others() {
    let mut index = Index::default();
    let add = |index: &mut Index, name| index.add(0, &Document { name, ..Document::default() });
    let find =
        |index: &Index, text| index.search(&Query { text, all_words: false, limit: 9 }, number).entries();
    index.reset(0, "a");
    add(&mut index, "dropped");
    index.reset(0, "a");
    add(&mut index, "first");
    assert!(find(&index, "dropped").is_empty());
    load(&mut index, 1, "b", &["other"]);
    add(&mut index, "second");
    index.share(2, "c", 1);
    index.reset(1, "b");
    add(&mut index, "third");
    index.finish(0);
    assert_eq!(find(&index, "dropped first second third other"), [0, 1, 2]);
    assert_eq!(find(&index, "other"), [2_000]);
}

#[test]
fn a_limit_shared_entries_and_omissions_only_trim_the_full_ranking() {
    let mut random = Random(2);
    let mut index = Index::default();
    for group in 0..3 {
        load(&mut index, group, "system", &random_tools(&mut random, 3 * MAX_DOCUMENTS));
    }
    for _ in 0..200 {
        let text = &random.text(PIECES, 6);
        let all = index.search(&Query { text, all_words: false, limit: usize::MAX }, number).entries();
        // Rising with the document's number, so that ties fall the same way.
        let entry = |number: usize| (!number.is_multiple_of(5)).then_some(number / 7);
        let mut seen = HashSet::new();
        let expected: Vec<_> =
            all.into_iter().filter_map(entry).filter(|&entry| seen.insert(entry)).collect();
        let limit = random.below(30);
        let found = index.search(&Query { text, all_words: false, limit }, |id| entry(number(id)?));
        assert_eq!(found.entries(), expected[..limit.min(expected.len())], "{text}");
        assert_eq!(found.more, expected.len() > limit);
    }
}

#[test]
fn a_large_group_keeps_its_positions_and_ties_go_to_the_lower_entry() {
    let mut index = Index::default();
    load(&mut index, 2, "system", &(0..600).map(|number| format!("item_{number}")).collect::<Vec<_>>());
    let find = |text| {
        index.search(&Query { text, all_words: false, limit: 3 }, |id| Some(599 - id.position)).entries()
    };
    assert_eq!(find("513"), [599 - 513]);
    assert_eq!(find("item"), [0, 1, 2]);
}

#[test]
fn a_hit_names_the_best_document_of_its_entry() {
    let (plain, better): (&[&str], &[&str]) = (&["purge | Removes rows"], &["purge | Removes rows of stock"]);
    let catalog = Catalog::new(&[("a", plain), ("b", plain), ("c", better), ("d", better)]);
    for (text, group) in [("purge", 0), ("purge stock", 2)] {
        let found = catalog.index.search(&Query { text, all_words: false, limit: 1 }, |_| Some(7));
        assert_eq!(found.hits, [Hit { entry: 7, doc: DocId { group, position: 0 } }]);
    }
}

#[test]
fn a_summary_is_the_first_sentence_of_prose() {
    for (description, expected) in [
        ("Reads a file, e.g. a log, from disk. Needs a path.", "Reads a file, e.g. a log, from disk."),
        ("Lists pods. Filter by label. More.", "Lists pods. Filter by label."),
        (
            "\n  Finds the cheapest\n  route between cities\n  Args: none",
            "Finds the cheapest route between cities",
        ),
        (
            "# Title\n\n```\ncode\n```\n---\n**Purpose:**\n- Gets **one** `row` by [id](http://x.example/)",
            "Gets one row by id",
        ),
        ("<usecase>\nFills a <select> box</usecase>", "Fills a <select> box"),
        ("## Only a heading", "Only a heading"),
        ("查询指定城市今天的实时天气。支持多个城市。", "查询指定城市今天的实时天气。"),
        ("", "Get order detail"),
        (" \n---\n", "Get order detail"),
    ] {
        assert_eq!(summary("getOrder_detail", description), expected);
    }
}

#[test]
fn any_summary_is_one_short_printable_line() {
    let mut random = Random(3);
    for _ in 0..5_000 {
        let most = *random.pick(&[5, 20, 200]);
        let line = summary(&random.text(PIECES, most), &random.text(PIECES, most));
        assert!(line.chars().count() <= 120 && !line.contains(crate::text::is_control), "{line:?}");
    }
}
