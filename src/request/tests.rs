//! Requests are resolved here without a driver, a build or a corpus.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Arguments, CorpusArguments, Purpose, Request, Source};
use crate::model::{Api, Provenance, Recipe, RunBuilder, Setting, Side, SideOptions};
use crate::settings::Settings;

const SETTINGS: &str = "
    revisions = { meson-options = '-Dllvm=disabled' }
    config.gl = { api = 'gl' }
    config.vulkan = { api = 'vulkan' }
    config.wave32 = { gpu = 'navi31', env = { A = 'named', B = 'named' }, driver = 'rev:wave' }
    config.common = { wrapper = 'nice', env = { A = 'common', C = 'common' } }
    config.other-repo = { driver = 'rev:main', repo = '/' }
";
const DEFAULTS: &str =
    "defaults = { base = 'rev:main', head = 'worktree', gpu = ['navi21', 'polaris10'] }";

/// Reads options that are all written as `--name=value`.
fn side_options(line: &str) -> SideOptions {
    let mut options = SideOptions::default();
    for word in line.split_whitespace() {
        let (name, value) = word[2..].split_once('=').unwrap_or((&word[2..], ""));
        let add = |side: &mut Side, name| {
            *side = side
                .clone()
                .overridden_by(Side::from_options([Setting::new(name, value)]).unwrap())
        };
        match (name, value) {
            ("api", "both") => options.takes_both_apis = true,
            ("no-defaults", _) => options.ignores_defaults = true,
            ("config", _) => options.config = Some(value.to_owned()),
            ("base", _) => options.base.name = Some(value.to_owned()),
            ("head", _) => options.head.name = Some(value.to_owned()),
            ("base-env", _) => add(&mut options.base.side, "env"),
            ("head-env", _) => add(&mut options.head.side, "env"),
            _ => add(&mut options.common, name),
        }
    }
    options
}

fn arguments(purpose: Purpose, line: &str) -> Arguments {
    Arguments {
        takes_several_targets: matches!(purpose, Purpose::Compare),
        purpose,
        sides: side_options(line),
        corpus: CorpusArguments {
            paths: vec!["captures".into()],
            ..CorpusArguments::default()
        },
        ..Arguments::default()
    }
}

fn resolve_in(root: &Path, defaults: &str, arguments: Arguments) -> Result<Request> {
    Request::resolve(
        arguments,
        Settings::parse(&format!("{SETTINGS}\n{defaults}"), root)?,
    )
}

/// One line for each target, with ` | ` between its sides.
fn described(request: &Request) -> Vec<String> {
    let describe = |source: &Source| match source {
        Source::Compiled(side) => side.words().join(" "),
        Source::Saved(_) => "saved".to_owned(),
    };
    request
        .targets
        .iter()
        .map(|sides| {
            sides
                .sources()
                .map(describe)
                .collect::<Vec<_>>()
                .join(" | ")
        })
        .collect()
}

#[track_caller]
fn sides(defaults: &str, purpose: Purpose, line: &str) -> Vec<String> {
    described(&resolve_in(Path::new("/project"), defaults, arguments(purpose, line)).unwrap())
}

#[track_caller]
fn assert_refused(result: Result<Request>, words: &str) {
    let error = format!("{:#}", result.err().expect("it was not refused"));
    assert!(error.contains(words), "{error}");
}

/// A project with the baseline `main`, which `recipe` made.
fn with_baseline(recipe: &str) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    let recipe = shlex::split(recipe).unwrap();
    let side = Recipe::from_stored(&recipe).unwrap().side;
    let provenance = Provenance {
        gpu: side.gpu.unwrap(),
        side: Side {
            api: side.api,
            ..Side::default()
        },
        recipe,
        ..Provenance::default()
    };
    RunBuilder::new(Vec::new(), provenance)
        .finish()
        .save(&root.path().join("baselines/main.jsonl"))
        .unwrap();
    root
}

#[test]
fn later_layers_override_earlier_ones() {
    assert_eq!(
        sides(
            "",
            Purpose::Compare,
            "--config=common --head=wave32 --env=C=typed --head-env=B=own"
        ),
        [
            "--gpu navi31 --wrapper nice --env A=common --env C=typed | \
          --driver rev:wave --gpu navi31 --wrapper nice --env A=named --env B=own --env C=typed"
        ]
    );
}

#[test]
fn defaults_fill_in_what_is_not_typed() {
    assert_eq!(
        sides(DEFAULTS, Purpose::Compare, ""),
        [
            "--driver rev:main --gpu navi21 | --driver worktree --gpu navi21",
            "--driver rev:main --gpu polaris10 | --driver worktree --gpu polaris10"
        ]
    );
    assert_eq!(
        sides(DEFAULTS, Purpose::Run, ""),
        ["--driver worktree --gpu navi21"]
    );
    assert_eq!(
        sides(DEFAULTS, Purpose::Run, "--driver=/own --device=1"),
        ["--driver /own --device 1"]
    );
    assert_eq!(sides(DEFAULTS, Purpose::Run, "--no-defaults"), [""]);
    assert_eq!(
        sides(DEFAULTS, Purpose::Commits("a..b".into()), ""),
        ["--gpu navi21"]
    );
}

#[test]
fn each_gpu_is_taken_once_on_each_api() {
    let targets = sides("", Purpose::Compare, "--gpu=A740,navi21,a740 --api=both");
    let heads: Vec<_> = targets
        .iter()
        .map(|line| line.split(" | ").last().unwrap())
        .collect();
    assert_eq!(
        heads,
        [
            "--api vulkan --gpu a740",
            "--api gl --gpu a740",
            "--api vulkan --gpu navi21",
            "--api gl --gpu navi21"
        ]
    );
}

#[test]
fn a_sweep_without_a_base_has_the_whole_head_as_its_base() {
    let sweep = |tries_macros| Purpose::Sweep { tries_macros };
    assert_eq!(
        sides("", sweep(false), "--head-env=A=1"),
        ["--env A=1 | --env A=1"]
    );
    assert_eq!(
        sides(
            "",
            sweep(false),
            "--head=rev:x --head-env=A=1 --base-env=A=2"
        ),
        ["--driver rev:x --env A=2 | --driver rev:x --env A=1"]
    );
    assert_eq!(
        sides("", sweep(true), ""),
        ["--driver worktree | --driver worktree"]
    );
}

#[test]
fn one_pipeline_has_two_sides_only_if_something_tells_them_apart() {
    let show = || Purpose::Pipeline("key".into());
    assert_eq!(
        sides("defaults.head = 'worktree'", show(), ""),
        ["--driver worktree"]
    );
    assert_eq!(sides("", show(), "--head-env=A=1"), [" | --env A=1"]);
}

#[test]
fn what_cannot_work_or_has_no_effect_is_refused() {
    let commits = || Purpose::Commits("a..b".into());
    for (purpose, line, words) in [
        (commits(), "--driver=/nonexistent", "--driver has no effect"),
        (
            Purpose::Compare,
            "--driver=/x --base=rev:a --head=rev:b",
            "--driver has no effect",
        ),
        (
            Purpose::Run,
            "--build=make --built=out",
            "--build, --built have no effect",
        ),
        (Purpose::Run, "--repo=/nonexistent", "is no folder"),
        (
            Purpose::NoSide("copies"),
            "--gpu=polaris10",
            "--gpu, PATH have no effect",
        ),
        (
            Purpose::Compare,
            "--base=vulkan --head=gl",
            "cannot be compared",
        ),
        (
            Purpose::Compare,
            "--base=other-repo --head=rev:x",
            "two repositories",
        ),
        (Purpose::Compare, "--base=nothing", "not a configuration"),
        (Purpose::Run, "--gpu=navi21,navi31", "takes one GPU"),
        (
            Purpose::Run,
            "--count=a=x --count=b=y --count-output=B=z",
            "two counts",
        ),
        (
            Purpose::Watch,
            "--head=rev:x",
            "one side must be `worktree`",
        ),
    ] {
        assert_refused(
            resolve_in(Path::new("/project"), "", arguments(purpose, line)),
            words,
        );
    }
}

#[test]
fn a_baseline_lends_its_gpu_its_api_its_corpus_and_its_defines() {
    let root = with_baseline("programs --define A=1 --api gl --gpu a630");
    let mut compare = arguments(Purpose::Compare, "--base=main --define=B=2");
    compare.corpus.paths.clear();
    let request = resolve_in(root.path(), "defaults.gpu = 'navi21'", compare).unwrap();
    assert_eq!(
        described(&request),
        ["saved | --define A=1 --define B=2 --api gl --gpu a630"]
    );
    assert!(request.paths[0].ends_with("programs"));

    let refused = |line, words| {
        assert_refused(
            resolve_in(root.path(), "", arguments(Purpose::Compare, line)),
            words,
        )
    };
    refused("--base=main --api=vulkan", "cannot be compared");
    refused("--base=main --base-env=A=1", "is a saved run");
    refused("--base=main --head=main --env=A=1", "--env has no effect");
}

#[test]
fn an_update_follows_the_recipe_under_what_is_typed() {
    let root = with_baseline("captures --sample=5% --gpu navi21 --env A=1 --env B=2 --repeat=3");
    let update = arguments(
        Purpose::UpdateBaseline("main".into()),
        "--env=A= --api=zink",
    );
    let request = resolve_in(root.path(), DEFAULTS, update).unwrap();
    let side = request.compiled_sides().next().unwrap().clone();
    assert_eq!(side.api, Some(Api::Zink));
    let stored = request.stored_recipe(side).unwrap();
    assert_eq!(stored.paths, [PathBuf::from("captures")]);
    assert_eq!(
        stored.words().join(" "),
        "captures --sample=5% --api zink --gpu navi21 --env B=2 --repeat=3"
    );
}
