//! The results of `tools/call` that the bridge writes or reads.

use std::borrow::Cow;

use super::json::{self, Object};

pub fn text_block(text: &str) -> String {
    [r#"{"type":"text","text":"#, &json::quote(text), "}"].concat()
}

pub fn from_blocks(blocks: impl IntoIterator<Item = impl AsRef<str>>, is_error: bool) -> String {
    [r#"{"content":"#, &json::array(blocks), if is_error { r#","isError":true}"# } else { "}" }].concat()
}

pub fn text(text: &str) -> String {
    from_blocks([text_block(text)], false)
}

pub fn error(text: &str) -> String {
    from_blocks([text_block(text)], true)
}

/// The text of a raw content block, if it is a text block.
pub fn block_text(block: &str) -> Option<Cow<'_, str>> {
    let block =
        Object::parse(block).filter(|block| block.string("type").is_some_and(|kind| kind == "text"))?;
    json::string(block.into_value("text")?)
}
