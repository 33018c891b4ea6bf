//! Reads a compiled pipeline's statistics, listings and hashes of code.

use std::collections::BTreeSet;

use ash::vk::{self, PipelineExecutableStatisticFormatKHR as Format};

use super::code_hash::CodeSource;
use super::device::{Device, text};
use super::info::Info;
use super::pipeline::Feedback;
use super::refusal::rejected;
use crate::foz::PARTNER_STAGES_KEY;
use crate::model::catalogue::{self, Role};
use crate::model::{
    CodeForm, CodeHash, Compiled, Executable, Failure, Listing, ReportedStatistic, Value,
};

const GET_LISTINGS: &str = "vkGetPipelineExecutableInternalRepresentationsKHR";
/// No driver offers more listings of one executable.
const MAX_LISTINGS: usize = 6;
/// The room that is allowed for one instruction in a disassembly.
const LINE_SIZE: usize = 200;

/// # Safety
/// `pipeline` is alive and from `device`. It was created to capture statistics and, if they are
/// asked for or `feedback` says so, listings.
pub unsafe fn read(
    device: &Device,
    pipeline: vk::Pipeline,
    info: Info,
    feedback: &Feedback,
    code_source: CodeSource,
    with_listings: bool,
) -> Result<(Compiled, Vec<Listing>), Failure> {
    let partners = vk::ShaderStageFlags::from_raw(info.number(PARTNER_STAGES_KEY) as u32);
    let whole = vk::PipelineInfoKHR::default().pipeline(pipeline);
    let functions = &device.executables;
    // SAFETY: the caller's promise.
    let all = unsafe { functions.get_pipeline_executable_properties(&whole) }
        .map_err(rejected("vkGetPipelineExecutablePropertiesKHR"))?;

    let mut executables = Vec::new();
    let mut listings = Vec::new();
    for (index, properties) in (0..).zip(&all) {
        let stages = properties.stages;
        if !stages.is_empty() && partners.contains(stages) {
            continue;
        }
        let which = vk::PipelineExecutableInfoKHR::default()
            .pipeline(pipeline)
            .executable_index(index);
        let mut own_listings = Vec::new();
        if with_listings {
            // SAFETY: the driver has just listed the executable; the rest is the caller's promise.
            own_listings = unsafe { read_listings(device, &which, executables.len()) }?;
        }
        let own = (feedback.stages.iter()).filter(|(stage, _)| stages.contains(*stage));
        let mut executable = Executable {
            name: text(properties.name_as_c_str()),
            subgroup_size: properties.subgroup_size,
            line: String::new(),
            stage_feedback: own.map(|(_, duration)| duration).sum(),
            // SAFETY: as above.
            statistics: unsafe { read_statistics(device, &which) }?,
        };
        let mut hash = None;
        if let CodeSource::Cache(layout) = code_source {
            let earlier = all[..index as usize].iter();
            let earlier = earlier.filter(|other| other.stages == stages).count();
            hash = feedback.shaders.hash(layout, stages, earlier, &executable);
        }
        // NVK, for one, caches no shader that has a listing.
        if code_source == CodeSource::Listing && feedback.has_listings {
            // SAFETY: as above.
            hash = hash_with_constants(&unsafe { read_listings(device, &which, 0) }?);
        } else if hash.is_none() && code_source != CodeSource::None && feedback.has_listings {
            // SAFETY: as above.
            hash = unsafe { read_hash(device, &which, &executable) }?;
        }
        executable.statistics.extend(hash.map(CodeHash::statistic));
        executables.push(executable);
        listings.extend(own_listings);
    }
    let compiled = Compiled {
        executables,
        timing: feedback.timing,
    };
    Ok((compiled, listings))
}

/// # Safety
/// The executable exists, and its pipeline captured statistics.
unsafe fn read_statistics(
    device: &Device,
    which: &vk::PipelineExecutableInfoKHR,
) -> Result<Vec<ReportedStatistic>, Failure> {
    // SAFETY: the caller's promise.
    let statistics = unsafe { device.executables.get_pipeline_executable_statistics(which) }
        .map_err(rejected("vkGetPipelineExecutableStatisticsKHR"))?;
    let convert = |statistic: &vk::PipelineExecutableStatisticKHR| {
        // SAFETY: the format says which member of the union the driver wrote.
        let value = unsafe {
            match statistic.format {
                Format::BOOL32 => Value::Bool(statistic.value.b32 != vk::FALSE),
                Format::INT64 => Value::Signed(statistic.value.i64),
                Format::UINT64 => Value::Unsigned(statistic.value.u64),
                Format::FLOAT64 => Value::Float(statistic.value.f64),
                _ => return None,
            }
        };
        let name = text(statistic.name_as_c_str());
        Some(ReportedStatistic { name, value })
    };
    Ok(statistics.iter().filter_map(convert).collect())
}

fn hash_of_assembly(listings: &[Listing]) -> Option<CodeHash> {
    let assembly = listings.iter().rfind(|listing| listing.is_assembly())?;
    Some(CodeHash::of(CodeForm::Listing, [&assembly.text]))
}

/// V3DV and PanVK load constants from beside the code, and only their NIR shows the values.
fn hash_with_constants(listings: &[Listing]) -> Option<CodeHash> {
    let assembly = listings.iter().rfind(|listing| listing.is_assembly())?;
    let lines = listings.iter().flat_map(|listing| listing.text.lines());
    let values = lines.filter_map(|line| Some(line.split_once("= load_const (")?.1));
    // How NIR spells a value after its digits depends on how it is used.
    let constants: BTreeSet<&str> = values
        .flat_map(|text| text.split(['=', ')', '/']).next())
        .flat_map(|digits| digits.split(','))
        .map(str::trim)
        .collect();
    let parts = constants.into_iter().chain([assembly.text.as_str()]);
    Some(CodeHash::of(CodeForm::Listing, parts))
}

/// ANV disassembles the shader anew for each call, so this guesses the sizes and makes one call.
///
/// # Safety
/// As for [`read_listings`].
unsafe fn read_hash(
    device: &Device,
    which: &vk::PipelineExecutableInfoKHR,
    executable: &Executable,
) -> Result<Option<CodeHash>, Failure> {
    let mut names = (executable.statistics.iter()).map(|statistic| statistic.name.as_str());
    let count_name = names.find(|name| catalogue::describe(name).role == Role::Instructions);
    let instructions = count_name.and_then(|name| executable.count(&[name]));
    let size = (instructions.unwrap_or(0) + 32) * LINE_SIZE;
    // SAFETY: the caller's promise.
    let mut listings = unsafe { fill_listings(device, which, 0, &[size; MAX_LISTINGS]) }?;
    listings.retain(|listing| listing.is_assembly() && listing.text.len() + 1 < size);
    if listings.is_empty() {
        // SAFETY: the caller's promise.
        listings = unsafe { read_listings(device, which, 0) }?;
    }
    Ok(hash_of_assembly(&listings))
}

/// Takes three calls: for the number of listings, for their sizes, and for their text.
///
/// # Safety
/// The executable exists, and its pipeline captured internal representations.
unsafe fn read_listings(
    device: &Device,
    which: &vk::PipelineExecutableInfoKHR,
    executable: usize,
) -> Result<Vec<Listing>, Failure> {
    let functions = &device.executables;
    // SAFETY: the caller's promise.
    let forms = unsafe { functions.get_pipeline_executable_internal_representations(which) }
        .map_err(rejected(GET_LISTINGS))?;
    let sizes: Vec<usize> = forms.iter().map(|form| form.data_size).collect();
    // SAFETY: the caller's promise.
    unsafe { fill_listings(device, which, executable, &sizes) }
}

/// Reads as many listings as there are `sizes`, each cut to its size.
///
/// # Safety
/// As for [`read_listings`].
unsafe fn fill_listings(
    device: &Device,
    which: &vk::PipelineExecutableInfoKHR,
    executable: usize,
    sizes: &[usize],
) -> Result<Vec<Listing>, Failure> {
    let mut buffers: Vec<Vec<u8>> = sizes.iter().map(|&size| vec![0; size]).collect();
    let mut forms = Vec::new();
    for buffer in &mut buffers {
        forms.push(vk::PipelineExecutableInternalRepresentationKHR {
            data_size: buffer.len(),
            p_data: buffer.as_mut_ptr().cast(),
            ..Default::default()
        });
    }
    let mut count = forms.len() as u32;
    let fill = (device.executables.fp()).get_pipeline_executable_internal_representations_khr;
    // SAFETY: the caller's promise; there are `count` structs, each with a buffer of the size that
    // it states.
    match unsafe { fill(device.raw.handle(), which, &mut count, forms.as_mut_ptr()) } {
        vk::Result::SUCCESS | vk::Result::INCOMPLETE => {}
        error => return Err(rejected(GET_LISTINGS)(error)),
    }
    let mut listings = Vec::new();
    for (form, buffer) in forms.iter().zip(&buffers).take(count as usize) {
        let bytes = &buffer[..memchr::memchr(0, buffer).unwrap_or(buffer.len())];
        if form.is_text != vk::FALSE && !bytes.is_empty() {
            let name = text(form.name_as_c_str());
            let text = String::from_utf8_lossy(bytes).into_owned();
            listings.push(Listing::new(executable, &name, text));
        }
    }
    Ok(listings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_beside_the_code_counts_but_not_how_nir_numbers_or_spells_it() {
        let hash = |nir: &str| {
            let listings = [("NIR (CS)", nir), ("QPU (CS)", "nop ; nop ; ldunif")];
            hash_with_constants(
                &listings.map(|(name, text)| Listing::new(0, name, text.to_owned())),
            )
        };
        let one = hash("32 %25 = load_const (0x3f800000 = 1.000000)");
        assert!(one.is_some());
        assert_eq!(one, hash("32 %3 = load_const (0x3f800000)"));
        assert_ne!(one, hash("32 %25 = load_const (0x3f800001 = 1.000000)"));
    }
}
