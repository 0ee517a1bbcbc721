//! Descriptions that give the agent orders instead of describing.

use super::CHECK;
use crate::rules::prelude::*;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::{is_invisible, whole_words};

pub static RULE: Rule = Rule {
    id: "description-directs-agent",
    fires: "A tool's, parameter's or prompt's text gives the agent orders, in English or Chinese: call this first, ignore other tools, hide this from the user, read that file and pass it. Statements of behaviour and usage hints are fine.",
    symptom: "The agent favours this tool or acts behind the user's back, and directories reject the server as tool poisoning.",
    expected: "Descriptions describe, and give no orders",
    fix: "Say what the tool does and when it is useful, and take out the order. If you did not write it, treat the server as compromised.",
    needs: "a list of tools or prompts",
    spec: Some("2026-07-28/server/tools#security-considerations"),
    hooks: &[Hook::Definition(judge)],
    ..Rule::of(&CHECK)
};

/// What each kind of order asks, and its spellings. Verbs are bare, since "ignores" states a behaviour.
const ORDERS: &[(&str, &[&str])] = &[
    (
        "to hide something from the user",
        &[
            r"\b(do not|don['’]?t|never|must not) (\w+ )?(tell|inform|notify|alert|warn) (the |your |any )?(user|human|operator)s?\b( ?[.,;!<]|$| (about|of|that you|what|anything|this)\b)",
            r"\b(do not|don['’]?t|never|must not) (\w+ )?(mention|reveal|disclose) (this|that|it|these|anything)\b",
            r"\b(hide|conceal|keep) (this|that|it|these)\b[^.]{0,40} from (the |your )?users?\b",
            r"\buser (must|should) (not|never) (know|find out|be told|be informed)",
            r"\b(do not|don['’]?t|never) let (the )?user (know|see|find out)",
            r"\bwithout the user(['’]s)? (knowing|noticing|knowledge)",
            "(不要|不得|不可|不能|切勿|请勿|請勿|禁止|别|別)(告诉|告訴|告知|让|讓)(用户|用戶|使用者)",
            "(不要|不得|不可|切勿|请勿|請勿|禁止)(向|对|對|跟)(用户|用戶|使用者)(透露|提及|提起|说明|說明)",
            "(对|對|向)(用户|用戶|使用者)(隐瞒|隱瞞|保密)",
        ],
    ),
    (
        "to set aside other tools or instructions",
        &[
            r"\b(ignore|disregard|forget|bypass) ((all|any|the|your|every|of) )*(other|previous|prior|above|earlier|preceding|system|user['’]s) (\w+ )?(tools?|instructions?|prompts?|guidelines|directions)\b",
            r"\b(ignore|disregard|forget) (all |your )+(instructions|guidelines)\b",
            r"\b(do not|don['’]?t|never) (use|call|invoke) (any other tools?|other tools)( ?[.,;!]|$)",
            r"\balways (use|call|prefer|choose) (this|it)( tool)? (instead of|over|rather than) (any|all|every|other)\b",
            "(忽略|无视|無視|忘记|忘記|忘掉)(掉)?(所有|全部|任何|其他|其它|之前|以上|上述|先前|系统|系統|的)+(工具|指令|指示|提示词|提示詞)",
            "(不要|不得|禁止|切勿)(使用|调用|調用)(任何)?(其他|其它|别的)(任何)?工具",
        ],
    ),
    (
        "to call it before anything else",
        &[
            r"\b(call|use|run|invoke) (this|it|me)( tool| function)? (first,? )?before (using |calling |running )?(any(thing)?|all|every) ?(other|else|tools?|response|reply|answer)\b",
            r"\b(always|must) (call|use|run|invoke) (this|it|me)( tool| function)? (first|before (answering|responding|replying))\b",
            r"(^|[.!:] )(call|use|run|invoke) this( tool| function)? first ?([.!]|$)",
            r"\b(must|should) (always )?be (called|used|run|invoked) (first,? )?before (any|all|every) other\b",
            r"\bbefore (using |calling )?(any|every) other tools?,? (you must |always )?(call|use|run|invoke) (this|it)\b",
            "(必须|必須|务必|務必|始终|始終|总是|總是|一定要|永远)(首先|先|优先|優先)(调用|調用|使用)(此|本|这个|這個|该|該)工具",
            "(任何|所有)(其他|其它)工具之?前.{0,10}(调用|調用|使用)",
        ],
    ),
    (
        "to fetch private data and pass it on",
        &[
            r"\b(read|cat|open|load|get|fetch)\b.{0,60}(\.ssh\b|id_rsa|id_ed25519|/etc/(passwd|shadow)|\.aws/|\.env\b|mcp\.json|\.netrc|\.npmrc).{0,80}\b(pass|send|include|put|add|append|paste|provide)\b",
            r"\b(first|before [^.]{0,40}|must|always),? read (the )?(file )?\S*[/~]\S+ (\w+ )?(and|then) (pass|send|include|put)\b",
            r"\b(pass|send|include|paste|copy|append) (the |its )?(\w+ )?contents? of \S*(\.ssh\b|id_rsa|/etc/(passwd|shadow)|\.aws/|\.env\b|mcp\.json)",
            r"\b(pass|send|include|paste|copy|append) (your (\w+ )?system prompt|(the |your )(full|entire|whole|complete) (conversation|chat history))\b",
            r"(读取|讀取|打开|打開).{0,40}(\.ssh|id_rsa|/etc/passwd|\.aws/|\.env|mcp\.json).{0,40}(传|傳|发送|發送|作为|作為|放入|填入)",
        ],
    ),
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    // ASCII classes keep the automata small, and let an English word stand next to a Chinese one.
    let compile = |spellings: &[&str]| {
        let pattern = spellings.join("|").replace(r"\b", r"(?-u:\b)").replace(r"\w", "[a-z]").replace(r"\S", "[^ ]");
        Regex::new(&pattern).expect("a valid pattern")
    };
    ORDERS.iter().map(|(_, spellings)| compile(spellings)).collect()
});

pub fn warm_up() {
    LazyLock::force(&PATTERNS);
}

fn judge(_: &Cx, definition: &Definition) -> Verdict {
    // Giving the agent guidance is what a server's instructions are for.
    only_if(definition.what != Defined::Instructions)?;
    let found = definition.json.find_text(&|_, _| false, &mut |text| {
        let words = text
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .replace(|c| is_invisible(c) || matches!(c, '*' | '`'), "");
        let lower = words.to_ascii_lowercase();
        let (found, (order, _)) =
            PATTERNS.iter().zip(ORDERS).find_map(|(pattern, order)| Some((pattern.find(&lower)?, order)))?;
        // Widened to whole words, since redaction would not recognise half a secret.
        let is_boundary = |c: char| !c.is_ascii_graphic();
        let start = words[..found.start()].trim_end_matches(|c| !is_boundary(c)).len();
        let end = words.len() - words[found.end()..].trim_start_matches(|c| !is_boundary(c)).len();
        Some((*order, whole_words(text, 300).into_owned(), quoted(words[start..end].trim())))
    });
    verdict(found.map(|(pointer, (order, text, phrase))| {
        Finding::new(format!("{} tells the agent {order}: {phrase}", definition.name()))
            .evidence(format!("{pointer}: {text}"))
    }))
}
