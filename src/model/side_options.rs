//! The sides as a command line states them, before settings and defaults have their say.

use super::{BuildSettings, Setting, Side};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SideOptions {
    /// The configuration that both sides start from.
    pub config: Option<String>,
    /// The options for both sides.
    pub common: Side,
    /// Whether each GPU is measured through Vulkan and through OpenGL.
    pub takes_both_apis: bool,
    pub ignores_defaults: bool,
    pub base: OwnOptions,
    pub head: OwnOptions,
}

/// What is stated for one side alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OwnOptions {
    /// The value of `--base` or `--head`.
    pub name: Option<String>,
    /// Options such as `--head-env`.
    pub side: Side,
}

impl OwnOptions {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Takes out of `side` what can be stated for one side alone.
    fn take_from(side: &mut Side) -> Self {
        Self {
            name: side.driver.take().map(String::from),
            side: Side {
                env: std::mem::take(&mut side.env),
                spirv_opt: side.spirv_opt.take(),
                shaders: side.shaders.take(),
                compiler: side.compiler.take(),
                ..Side::default()
            },
        }
    }

    /// Its options, for the side that `label` names.
    pub fn options(&self, label: &str) -> Vec<Setting> {
        let named = self.name.iter().map(|name| Setting::new(label, name));
        let own = self.side.options().into_iter();
        named
            .chain(
                own.map(|option| Setting::new(&format!("{label}-{}", option.name), option.value)),
            )
            .collect()
    }
}

impl SideOptions {
    /// Gives nothing for sides that differ in more than a command line can say of one side.
    pub fn of_pair(mut base: Side, mut head: Side) -> Option<Self> {
        let builds = base.is_from_source() || head.is_from_source();
        let own_base = OwnOptions::take_from(&mut base);
        let own_head = OwnOptions::take_from(&mut head);
        if base != head {
            return None;
        }
        Some(Self {
            common: if builds {
                head
            } else {
                head.with_build_settings(BuildSettings::default())
            },
            base: own_base,
            head: own_head,
            ..Self::default()
        })
    }

    /// Whether no option says in so many words that a revision is of shaders.
    pub fn names_only_revisions(&self) -> bool {
        [&self.common, &self.base.side, &self.head.side]
            .iter()
            .all(|side| side.shaders.is_none())
    }

    /// The words for both sides, which are for one API.
    pub(super) fn common_words(&self) -> Vec<String> {
        let mut words = self.common.words();
        if let Some(name) = &self.config {
            words.push(Setting::new("config", name).joined());
        }
        if self.ignores_defaults {
            words.push("--no-defaults".to_owned());
        }
        words
    }

    pub(super) fn own_words(&self) -> Vec<String> {
        let options = [self.base.options("base"), self.head.options("head")].concat();
        options.iter().map(Setting::joined).collect()
    }
}
