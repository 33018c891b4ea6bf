//! Which objects are created, kept and destroyed.

use ash::vk;
use serde_json::{Value, json};

use super::capture::{SampleCapture, chain};
use super::driver::{alive, created, store};
use crate::backend::Extras;
use crate::model::FailureKind;

/// A library that differs from others by `number`, and links `libraries`.
fn library(number: u32, libraries: &[u64]) -> Value {
    let mut pipeline = SampleCapture::graphics().pipeline;
    pipeline["flags"] = vk::PipelineCreateFlags::LIBRARY_KHR.as_raw().into();
    pipeline["rasterizationState"]["lineWidth"] = number.into();
    let hashes: Vec<String> = libraries.iter().map(|hash| format!("{hash:x}")).collect();
    chain::<vk::PipelineLibraryCreateInfoKHR>(&mut pipeline, json!({"libraries": hashes}));
    pipeline
}

fn compiles() -> usize {
    created::<vk::GraphicsPipelineCreateInfo>()
}

#[test]
fn libraries_are_compiled_once_but_the_pipeline_always_afresh() {
    let mut store = store(&[]);
    let mut inner = SampleCapture::graphics();
    inner.pipeline = library(3, &[]);
    // The same entry as that of library 1 below.
    store.compile(&inner.bundle(), Extras::default()).unwrap();
    store.compile(&inner.bundle(), Extras::default()).unwrap();
    assert_eq!(compiles(), 2);

    let mut link = SampleCapture::graphics();
    link.pipeline = library(0, &[2]);
    link.libraries = [(1, inner.pipeline), (2, library(2, &[1]))].into();
    store.compile(&link.bundle(), Extras::default()).unwrap();
    assert_eq!(compiles(), 4);
    store.compile(&link.bundle(), Extras::default()).unwrap();
    assert_eq!(compiles(), 5);
    // A library without listings cannot give a link any.
    store
        .compile(
            &link.bundle(),
            Extras {
                listings: true,
                ..Extras::default()
            },
        )
        .unwrap();
    assert_eq!(compiles(), 8);

    assert_eq!(created::<vk::PipelineCacheCreateInfo>(), compiles());
    assert_eq!(created::<vk::ShaderModuleCreateInfo>(), 1);
    drop(store);
    assert_eq!(alive(), 0);
}

#[test]
fn only_what_the_pipeline_refers_to_is_created() {
    let mut capture = SampleCapture::compute();
    capture.layout["setLayouts"] = json!([]);
    capture.outcome(&[]).unwrap();
    assert_eq!(created::<vk::PipelineLayoutCreateInfo>(), 1);
    assert_eq!(created::<vk::SamplerCreateInfo>(), 0);
    assert_eq!(created::<vk::RenderPassCreateInfo>(), 0);
}

#[test]
fn the_number_of_kept_objects_is_bounded() {
    let mut store = store(&[]);
    let mut capture = SampleCapture::compute();
    capture.pipeline["flags"] = vk::PipelineCreateFlags::LIBRARY_KHR.as_raw().into();
    let mut bundle = capture.bundle();
    for number in 0..4000_u32 {
        bundle.pipeline.digest.0[..4].copy_from_slice(&number.to_le_bytes());
        store.compile(&bundle, Extras::default()).unwrap();
    }
    assert!((1000..3100).contains(&alive()), "{}", alive());
}

#[test]
fn a_link_to_what_is_no_library_or_to_itself_is_refused() {
    let mut link = SampleCapture::graphics();
    link.libraries = [(2, link.pipeline.clone())].into();
    link.pipeline = library(0, &[2]);
    assert_eq!(link.outcome(&[]).unwrap_err().kind, FailureKind::Damaged);

    link.libraries = [(2, library(2, &[2]))].into();
    assert!(
        link.outcome(&[])
            .unwrap_err()
            .reason
            .contains("nest over 32 deep")
    );
    assert_eq!(compiles(), 0);
}

#[test]
fn libraries_nest_as_deep_as_the_corpus_allows() {
    let nested = |depth: u64| {
        let mut link = SampleCapture::graphics();
        link.pipeline = library(0, &[depth]);
        let outer = (2..=depth).map(|hash| (hash, library(hash as u32, &[hash - 1])));
        link.libraries = outer.chain([(1, library(1, &[]))]).collect();
        link.outcome(&[])
    };
    nested(32).unwrap();
    assert_eq!(nested(33).unwrap_err().kind, FailureKind::Unsupported);
}
