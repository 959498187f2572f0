//! The language of the page that is being rendered.

use std::sync::LazyLock;

use super::phrases::{Phrasebook, translate};

static ENGLISH: LazyLock<Phrasebook> = LazyLock::new(Phrasebook::new);
#[expect(clippy::expect_used, reason = "a constant, which the tests parse")]
static JAPANESE: LazyLock<Phrasebook> =
    LazyLock::new(|| toml::from_str(include_str!("../../locales/ja.toml")).expect("a table of phrases"));

tokio::task_local!(static CURRENT: Language);

#[derive(Clone, Copy, Default)]
pub(crate) enum Language {
    #[default]
    English,
    Japanese,
}

impl Language {
    /// From a tag such as `ja-JP`.
    pub(crate) fn of(tag: &str) -> Option<Self> {
        match tag.split(['-', ';']).next()?.trim() {
            "en" => Some(Self::English),
            "ja" => Some(Self::Japanese),
            _ => None,
        }
    }

    pub(crate) fn current() -> Self {
        CURRENT.try_with(|language| *language).unwrap_or_default()
    }

    pub(crate) async fn during<T>(self, work: impl Future<Output = T>) -> T {
        CURRENT.scope(self, work).await
    }

    pub(crate) fn render(self, page: &impl askama::Template) -> askama::Result<String> {
        Ok(translate(&CURRENT.sync_scope(self, || page.render())?, self.book()))
    }

    pub(super) fn say(self, english: &'static str) -> &'static str {
        self.book().get(english).map_or(english, String::as_str)
    }

    pub(super) fn book(self) -> &'static Phrasebook {
        match self {
            Self::English => &ENGLISH,
            Self::Japanese => &JAPANESE,
        }
    }
}
