//! The `[[shaders]]` tables, which give loose shaders their options by file name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{self, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;
use serde_json::Value;
use wildmatch::WildMatch;

use super::variants::{self, Variants};
use crate::files;
use crate::model::{Assignments, Names, Robustness, ShaderOptions, WorkgroupSize};

/// A `[[shaders]]` table as it is written, or one of its variants.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct WrittenTable {
    #[serde(alias = "glob")]
    files: Option<Names>,
    #[serde(alias = "gpus")]
    gpu: Option<Names>,
    #[serde(alias = "define")]
    defines: Option<Assignments>,
    #[serde(alias = "include")]
    includes: Option<Names>,
    #[serde(alias = "spec")]
    specs: Option<Assignments>,
    compiler: Option<String>,
    #[serde(alias = "workgroup_size")]
    workgroup_size: Option<WorkgroupSize>,
    #[serde(alias = "subgroup_size")]
    subgroup_size: Option<u32>,
    robustness: Option<Robustness>,
    #[serde(alias = "variant")]
    variants: BTreeMap<String, WrittenTable>,
    matrix: BTreeMap<String, Value>,
    exclude: Option<Names>,
}

/// Makes a path of the file absolute.
type Resolve<'a> = &'a dyn Fn(&Path) -> PathBuf;

fn listed(names: &Option<Names>) -> &[String] {
    names.as_ref().map_or(&[], Names::as_slice)
}

fn named_variants(written: &BTreeMap<String, WrittenTable>, resolve: Resolve) -> Result<Variants> {
    let mut named = Variants::new();
    for (name, variant) in written {
        variants::check_name(name)?;
        ensure!(
            variant.files.is_none()
                && variant.gpu.is_none()
                && variant.exclude.is_none()
                && variant.variants.is_empty()
                && variant.matrix.is_empty(),
            "the variant {name} can have only options, and no files, gpu or variants; put those in a table"
        );
        named.insert(name.clone(), variant.options(resolve)?);
    }
    Ok(named)
}

/// An axis lists the values of the macro or the constant that it is named after, or else variants.
fn axis(name: &str, written: &Value, resolve: Resolve) -> Result<Variants> {
    let mut axis = Variants::new();
    match written {
        Value::Object(_) => axis = named_variants(&Deserialize::deserialize(written)?, resolve)?,
        Value::Array(values) => {
            for value in values {
                let assignment = Assignments::Table([(name.to_owned(), value.clone())].into());
                let mut options = ShaderOptions::default();
                if name.parse::<u32>().is_ok() {
                    options.specs = assignment.specs()?;
                } else {
                    options.defines = assignment.defines()?;
                }
                let text: String = options
                    .specs
                    .values()
                    .chain(options.defines.values())
                    .cloned()
                    .collect();
                let variant = variants::name_for(name, &text);
                let twin = axis.insert(variant.clone(), options);
                ensure!(
                    twin.is_none(),
                    "two of its variants are named {variant}; list each value once"
                );
            }
        }
        _ => bail!("matrix.{name} is neither a list of values nor a table of variants"),
    }
    ensure!(!axis.is_empty(), "matrix.{name} is empty; give it a value");
    Ok(axis)
}

impl WrittenTable {
    fn options(&self, resolve: Resolve) -> Result<ShaderOptions> {
        let folders = listed(&self.includes).iter();
        ensure!(
            self.subgroup_size.is_none_or(u32::is_power_of_two),
            "its subgroup-size is no power of two, such as 32"
        );
        Ok(ShaderOptions {
            defines: self
                .defines
                .as_ref()
                .map(Assignments::defines)
                .transpose()?
                .unwrap_or_default(),
            includes: folders.map(|folder| resolve(folder.as_ref())).collect(),
            specs: self
                .specs
                .as_ref()
                .map(Assignments::specs)
                .transpose()?
                .unwrap_or_default(),
            compiler: self.compiler.clone(),
            workgroup_size: self.workgroup_size,
            subgroup_size: self.subgroup_size,
            robustness: self.robustness,
        })
    }

    fn all_variants(&self, resolve: Resolve) -> Result<Variants> {
        let mut axes = Vec::new();
        if !self.variants.is_empty() {
            axes.push(named_variants(&self.variants, resolve)?);
        }
        for (name, written) in &self.matrix {
            axes.push(axis(name, written, resolve)?);
        }
        let mut all = variants::product(axes)?;
        for pattern in listed(&self.exclude) {
            let count = all.len();
            let excluded = WildMatch::new(pattern);
            all.retain(|name, _| !excluded.matches(name));
            ensure!(
                all.len() < count && !all.is_empty(),
                "`exclude` has {pattern}, which leaves out no variant or all of them; mend it"
            );
        }
        Ok(all)
    }

    pub fn checked(&self, resolve: Resolve) -> Result<ShaderTable> {
        let written = listed(&self.files);
        ensure!(
            !written.is_empty(),
            "it names no files; add a glob, as in files = \"shaders/*.comp\""
        );
        let mut globs = GlobSet::builder();
        for text in written {
            let text = text.trim().trim_end_matches('/');
            let text = match text.strip_prefix("./") {
                Some(rest) => rest.to_owned(),
                None if text.starts_with("~/") => resolve(text.as_ref()).display().to_string(),
                None if text.contains('/') => text.to_owned(),
                None => format!("**/{text}"),
            };
            globs.add(GlobBuilder::new(&text).literal_separator(true).build()?);
        }
        let gpus = listed(&self.gpu).iter().flat_map(|list| list.split(','));
        Ok(ShaderTable {
            root: resolve(Path::new("")),
            written: written.to_vec(),
            globs: globs.build()?,
            options: self.options(resolve)?,
            variants: self.all_variants(resolve)?,
            gpus: gpus.map(|name| name.trim().to_lowercase()).collect(),
        })
    }
}

/// The options of the files that fit a glob.
#[derive(Clone, Debug)]
pub struct ShaderTable {
    /// The folder that globs start at.
    root: PathBuf,
    written: Vec<String>,
    globs: GlobSet,
    options: ShaderOptions,
    variants: Variants,
    /// The chips or vendors that it is for. With none, it is for all.
    pub gpus: Vec<String>,
}

impl ShaderTable {
    /// Whether it has a compiler for `file`, which it fits, and picks such files by their suffix.
    fn claims(&self, file: &Path) -> bool {
        let suffix = file.extension().unwrap_or_default().to_string_lossy();
        let names_suffix = |glob: &String| {
            let (_, suffixes) = glob.rsplit_once('.').unwrap_or_default();
            suffixes.split(['{', ',', '}']).any(|named| named == suffix)
        };
        let mut all = self.variants.values().chain([&self.options]);
        all.any(|options| options.compiler.is_some())
            && !suffix.is_empty()
            && self.written.iter().any(names_suffix)
    }
}

impl PartialEq for ShaderTable {
    fn eq(&self, other: &Self) -> bool {
        (&self.root, &self.written) == (&other.root, &other.written)
            && (&self.options, &self.variants) == (&other.options, &other.variants)
    }
}

/// The tables that one file fits, in their order.
#[derive(Default)]
pub struct FittingTables<'a>(Vec<&'a ShaderTable>);

impl<'a> FittingTables<'a> {
    pub fn of(file: &Path, tables: &'a [ShaderTable]) -> Self {
        let Some(first) = tables.first() else {
            return Self::default();
        };
        // As it was reached, and as it is behind any links.
        let absolute = [
            path::absolute(file).unwrap_or_default(),
            files::resolved(file),
        ];
        let below = absolute
            .each_ref()
            .map(|path| files::relative_to(path, &first.root));
        let places = below.iter().flat_map(|path| path.ancestors());
        let places: Vec<_> = places
            .chain(absolute.iter().map(PathBuf::as_path))
            .collect();
        let fits = |table: &&ShaderTable| places.iter().any(|place| table.globs.is_match(place));
        Self(tables.iter().filter(fits).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `file` is a source for a table's compiler, whatever its language.
    pub fn claim(&self, file: &Path) -> bool {
        self.0.iter().any(|table| table.claims(file))
    }

    pub fn variants(&self) -> BTreeSet<&'a str> {
        let names = self.0.iter().flat_map(|table| table.variants.keys());
        names.map(String::as_str).collect()
    }

    /// Later tables override earlier ones, and a variant overrides them all.
    pub fn options(&self, variant: Option<&str>) -> ShaderOptions {
        let of_variant = self
            .0
            .iter()
            .filter_map(|table| table.variants.get(variant?));
        let layers = self.0.iter().map(|table| &table.options).chain(of_variant);
        layers.fold(ShaderOptions::default(), ShaderOptions::overridden_by)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::parse_define;
    use crate::settings::Settings;
    use crate::testing::seeded;

    fn described(toml: &str, file: &str, variant: Option<&str>) -> String {
        let settings = Settings::parse(toml, "/project".as_ref()).unwrap();
        let options = FittingTables::of(file.as_ref(), &settings.shader_tables).options(variant);
        options.described().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn a_glob_starts_at_the_files_folder_unless_it_has_no_slash() {
        for (glob, file, fits) in [
            ("*.comp", "/project/a/b.comp", true),
            ("./*.comp", "/project/a/b.comp", false),
            ("a/*.comp", "/project/a/b.comp", true),
            ("a/*.comp", "/project/a/c/b.comp", false),
            ("a/**/*.{comp,frag}", "/project/a/c/b.frag", true),
            ("a/", "/project/a/c/b.comp", true),
            ("project", "/project/b.comp", false),
            ("../other/*.comp", "/other/b.comp", true),
            ("/other/*.comp", "/other/b.comp", true),
        ] {
            let toml = format!("[[shaders]]\nfiles = '{glob}'\ndefines = 'A'");
            assert_eq!(described(&toml, file, None) == "-D A=1", fits, "{glob}");
        }
    }

    #[test]
    fn later_tables_and_variants_override() {
        let toml = "[[shaders]]\nfiles = '*'\ndefines = { A = 1, B = true }\n\
            variants.half = { defines = ['A=3'], specs = { 0 = 0.5 } }\n\
            [[shaders]]\nfiles = ['x.comp']\ndefines = { A = 'two' }";
        assert_eq!(described(toml, "/project/y.comp", None), "-D A=1 -D B=1");
        assert_eq!(described(toml, "/project/x.comp", None), "-D A=two -D B=1");
        assert_eq!(
            described(toml, "/project/x.comp", Some("half")),
            "-D A=3 -D B=1 --spec 0=0.5"
        );
    }

    #[test]
    fn a_matrix_is_the_product_of_its_axes_without_what_is_excluded() {
        let toml = "[[shaders]]\nfiles = '*'\nexclude = 'half-3_0_5-*'\n\
            variants = { half = { subgroup-size = 32 }, full = {} }\n\
            matrix = { 3 = [0.5, 2], T = ['vec2'], kind = { safe = { robustness = 2 } } }";
        let settings = Settings::parse(toml, "/project".as_ref()).unwrap();
        let tables = FittingTables::of("/project/a.comp".as_ref(), &settings.shader_tables);
        assert_eq!(
            Vec::from_iter(tables.variants()),
            [
                "full-3_0_5-T_vec2-safe",
                "full-3_2-T_vec2-safe",
                "half-3_2-T_vec2-safe"
            ]
        );
        assert_eq!(
            described(toml, "/project/a.comp", Some("half-3_2-T_vec2-safe")),
            "-D T=vec2 --spec 3=2 subgroup-size 32 robustness 2"
        );
    }

    #[test]
    fn a_wrong_table_is_told_its_line_and_its_fault() {
        for (body, fault) in [
            ("defines = ['A']", "names no files"),
            ("files = '[a'", "unclosed character class"),
            ("files = '*'\nspecs = { SIZE = 1 }", "not ID=VALUE"),
            ("files = '*'\nvariants.'a/b' = {}", "goes into keys"),
            ("files = '*'\nvariants.a.files = '*'", "can have only"),
            ("files = '*'\nmatrix.A = []", "is empty"),
            ("files = '*'\nmatrix.A = ['a b', 'a+b']", "are named A_a_b"),
            (
                "files = '*'\nmatrix.A = [1]\nexclude = 'B*'",
                "leaves out no variant",
            ),
        ] {
            let error = Settings::parse(&format!("\n[[shaders]]\n{body}"), "/".as_ref());
            let error = format!("{:#}", error.unwrap_err());
            assert!(error.contains(fault) && error.contains("line 2"), "{error}");
        }
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_define_that_is_taken_reads_the_same_when_written_out(text in "[-DA1_=(), \n]{0,7}") {
            if let Ok((name, value)) = parse_define(&text) {
                prop_assert_eq!(parse_define(&format!("{name}={value}")).unwrap(), (name, value));
            }
        }
    }
}
