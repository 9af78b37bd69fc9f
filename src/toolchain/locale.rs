//! The language in which the tools answer. We read only their English.

use bstr::ByteSlice;

use super::command::Command;
use super::launcher::Launch;

/// The settings that choose a locale for messages. The first that has a value counts.
const LOCALES: [&str; 3] = ["LC_ALL", "LC_MESSAGES", "LANG"];

/// True if the command's tools may answer in another language.
pub fn is_translated(command: &Command) -> bool {
    let launch = Launch::of(&command.launcher);
    is_translated_under(|name| launch.variable(name))
}

fn is_translated_under(setting: impl Fn(&str) -> Option<Vec<u8>>) -> bool {
    let setting = |name| setting(name).filter(|value| !value.is_empty());
    let is_plain = |locale: &[u8]| matches!(locale, b"C" | b"POSIX");
    let Some(locale) = LOCALES.into_iter().find_map(setting).filter(|locale| !is_plain(locale)) else { return false };
    // gettext goes down the list until it finds a catalogue, and most tools have none for English.
    let list = setting("LANGUAGE").unwrap_or(locale);
    let mut tried = list.split_str(":").take_while(|entry| !is_plain(entry));
    tried.any(|entry| !matches!(entry.split(|byte| b"_.".contains(byte)).next(), Some(b"" | b"en" | b"C")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_translated(settings: &str) -> bool {
        is_translated_under(|name| {
            settings.split(' ').find_map(|it| it.strip_prefix(name)?.strip_prefix('=')).map(Into::into)
        })
    }

    #[test]
    fn any_language_of_the_list_may_answer() {
        for settings in ["LANG=fr_FR.UTF-8", "LANG=C.UTF-8 LANGUAGE=en_US:fr", "LC_ALL= LC_MESSAGES=de LANG=C"] {
            assert!(is_translated(settings), "{settings}");
        }
        for settings in ["LANGUAGE=fr", "LC_ALL=C LANGUAGE=fr", "LANG=fr LANGUAGE=en_US:en", "LANG=fr LANGUAGE=C:fr"] {
            assert!(!is_translated(settings), "{settings}");
        }
    }
}
