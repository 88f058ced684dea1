//! Finds a template's references to other stacks.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::document::{Document, Object, ReadError, Span};

const IMPORT_VALUE: &str = "Fn::ImportValue";
static MENTION: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(IMPORT_VALUE));

/// Descends only into values that mention the function, so most of a template is never parsed.
pub fn find_imports(document: &Document, value: Span, imports: &mut Vec<Span>) -> Result<(), ReadError> {
    if !document.may_mention(value, &MENTION) {
        return Ok(());
    }
    match document.slice(value).as_bytes().first() {
        Some(b'{') => {
            for (key, member) in document.parse_part::<Object<Span>>(value)? {
                if &*key == IMPORT_VALUE {
                    imports.push(member);
                }
                find_imports(document, member, imports)?;
            }
        }
        Some(b'[') => {
            for item in document.parse_part::<Vec<Span>>(value)? {
                find_imports(document, item, imports)?;
            }
        }
        _ => {}
    }
    Ok(())
}
