//! What the support check needs to know of a SPIR-V module: its declarations up to the first function.

use std::collections::HashMap;

use ash::vk::ShaderStageFlags as Stage;

use super::refusal::{Checked, ensure, malformed};

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

mod op {
    pub const EXTENSION: u32 = 10;
    pub const ENTRY_POINT: u32 = 15;
    pub const EXECUTION_MODE: u32 = 16;
    pub const CAPABILITY: u32 = 17;
    pub const CONSTANT: u32 = 43;
    pub const CONSTANT_COMPOSITE: u32 = 44;
    pub const SPEC_CONSTANT: u32 = 50;
    pub const SPEC_CONSTANT_COMPOSITE: u32 = 51;
    pub const SPEC_CONSTANT_OP: u32 = 52;
    pub const FUNCTION: u32 = 54;
    pub const DECORATE: u32 = 71;
    pub const I_ADD: u32 = 128;
    pub const I_SUB: u32 = 130;
    pub const I_MUL: u32 = 132;
    pub const U_DIV: u32 = 134;
    pub const SHIFT_RIGHT_LOGICAL: u32 = 194;
    pub const SHIFT_LEFT_LOGICAL: u32 = 196;
    pub const EXECUTION_MODE_ID: u32 = 331;
}

const DECORATION_SPEC_ID: u32 = 1;
const DECORATION_BUILT_IN: u32 = 11;
const BUILT_IN_WORKGROUP_SIZE: u32 = 25;
const MODE_LOCAL_SIZE: u32 = 17;
const MODE_OUTPUT_VERTICES: u32 = 26;
const MODE_LOCAL_SIZE_ID: u32 = 38;
const MODE_OUTPUT_PRIMITIVES: u32 = 5270;

#[derive(Default)]
pub struct Module {
    /// Major and minor.
    pub version: (u8, u8),
    pub capabilities: Vec<u32>,
    pub extensions: Vec<String>,
    entry_points: Vec<EntryPoint>,
    /// By function.
    modes: HashMap<u32, Modes>,
    /// In the order of definition, so each follows its operands.
    constants: Vec<(u32, Constant)>,
    spec_ids: HashMap<u32, u32>,
    built_in_size_id: Option<u32>,
    /// The ids of the `WorkgroupSize` built-in's parts. It overrides every execution mode.
    built_in_size: Option<[u32; 3]>,
}

pub struct EntryPoint {
    name: String,
    model: u32,
    function: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Modes {
    size: Option<[u32; 3]>,
    size_ids: Option<[u32; 3]>,
    pub output_vertices: u32,
    pub output_primitives: u32,
}

enum Constant {
    Literal(u32),
    Operation(u32, u32, u32),
}

impl Module {
    pub fn scan(words: &[u32]) -> Checked<Self> {
        let has_header = words.len() >= HEADER_WORDS && words[0] == MAGIC;
        ensure(has_header, "it has no SPIR-V header")?;
        let [_, major, minor, _] = words[1].to_be_bytes();
        let mut module = Self {
            version: (major, minor),
            ..Self::default()
        };
        let mut rest = &words[HEADER_WORDS..];
        while let Some(first) = rest.first() {
            let (opcode, length) = (first & 0xffff, (first >> 16) as usize);
            let operands = rest.get(1..length);
            let operands =
                operands.ok_or_else(|| malformed("a SPIR-V instruction has a wrong length"))?;
            if opcode == op::FUNCTION {
                break;
            }
            module.note(opcode, operands);
            rest = &rest[length..];
        }
        Ok(module)
    }

    fn note(&mut self, opcode: u32, operands: &[u32]) {
        match (opcode, operands) {
            (op::CAPABILITY, &[capability]) => self.capabilities.push(capability),
            (op::EXTENSION, name) => self.extensions.push(text(name)),
            (op::ENTRY_POINT, &[model, function, ref name @ ..]) => {
                self.entry_points.push(EntryPoint {
                    name: text(name),
                    model,
                    function,
                });
            }
            (op::EXECUTION_MODE | op::EXECUTION_MODE_ID, &[function, ref mode @ ..]) => {
                let modes = self.modes.entry(function).or_default();
                match *mode {
                    [MODE_LOCAL_SIZE, x, y, z] => modes.size = Some([x, y, z]),
                    [MODE_LOCAL_SIZE_ID, x, y, z] => modes.size_ids = Some([x, y, z]),
                    [MODE_OUTPUT_VERTICES, count] => modes.output_vertices = count,
                    [MODE_OUTPUT_PRIMITIVES, count] => modes.output_primitives = count,
                    _ => {}
                }
            }
            (op::DECORATE, &[id, DECORATION_SPEC_ID, spec_id]) => {
                self.spec_ids.insert(id, spec_id);
            }
            (op::DECORATE, &[id, DECORATION_BUILT_IN, BUILT_IN_WORKGROUP_SIZE]) => {
                self.built_in_size_id = Some(id);
            }
            (op::CONSTANT | op::SPEC_CONSTANT, &[_, id, value]) => {
                self.constants.push((id, Constant::Literal(value)));
            }
            (op::SPEC_CONSTANT_OP, &[_, id, operation, left, right]) => {
                let constant = Constant::Operation(operation, left, right);
                self.constants.push((id, constant));
            }
            (op::CONSTANT_COMPOSITE | op::SPEC_CONSTANT_COMPOSITE, &[_, id, x, y, z])
                if self.built_in_size_id == Some(id) =>
            {
                self.built_in_size = Some([x, y, z]);
            }
            _ => {}
        }
    }

    pub fn entry_point(&self, name: &str, stage: Stage) -> Option<&EntryPoint> {
        let mut candidates = self.entry_points.iter();
        candidates.find(|entry| entry.name == name && entry.stage() == stage)
    }

    pub fn modes(&self, entry: &EntryPoint) -> Modes {
        let modes = self.modes.get(&entry.function);
        modes.copied().unwrap_or_default()
    }

    /// The size once specialization constants have the values in `specialized`, by their ids.
    /// None where it takes more than unsigned arithmetic to tell.
    pub fn workgroup_size(
        &self,
        entry: &EntryPoint,
        specialized: &HashMap<u32, u32>,
    ) -> Option<[u32; 3]> {
        let modes = self.modes(entry);
        let Some(ids) = self.built_in_size.or(modes.size_ids) else {
            return modes.size;
        };
        let mut values: HashMap<u32, u32> = HashMap::new();
        for (id, constant) in &self.constants {
            let value = match *constant {
                Constant::Literal(default) => {
                    let given = self.spec_ids.get(id).and_then(|id| specialized.get(id));
                    Some(*given.unwrap_or(&default))
                }
                Constant::Operation(operation, left, right) => (values.get(&left))
                    .zip(values.get(&right))
                    .and_then(|(&left, &right)| evaluate(operation, left, right)),
            };
            values.extend(value.map(|value| (*id, value)));
        }
        let [x, y, z] = ids.map(|id| values.get(&id).copied());
        Some([x?, y?, z?])
    }
}

impl EntryPoint {
    fn stage(&self) -> Stage {
        match self.model {
            0 => Stage::VERTEX,
            1 => Stage::TESSELLATION_CONTROL,
            2 => Stage::TESSELLATION_EVALUATION,
            3 => Stage::GEOMETRY,
            4 => Stage::FRAGMENT,
            5 => Stage::COMPUTE,
            5267 | 5364 => Stage::TASK_EXT,
            5268 | 5365 => Stage::MESH_EXT,
            5313 => Stage::RAYGEN_KHR,
            5314 => Stage::INTERSECTION_KHR,
            5315 => Stage::ANY_HIT_KHR,
            5316 => Stage::CLOSEST_HIT_KHR,
            5317 => Stage::MISS_KHR,
            5318 => Stage::CALLABLE_KHR,
            _ => Stage::empty(),
        }
    }

    /// Whether it is a task or mesh shader of `VK_NV_mesh_shader`, which has limits of its own.
    pub fn is_nv_mesh(&self) -> bool {
        matches!(self.model, 5267 | 5268)
    }
}

fn evaluate(operation: u32, left: u32, right: u32) -> Option<u32> {
    match operation {
        op::I_ADD => Some(left.wrapping_add(right)),
        op::I_SUB => Some(left.wrapping_sub(right)),
        op::I_MUL => Some(left.wrapping_mul(right)),
        op::U_DIV => left.checked_div(right),
        op::SHIFT_RIGHT_LOGICAL => left.checked_shr(right),
        op::SHIFT_LEFT_LOGICAL => left.checked_shl(right),
        _ => None,
    }
}

fn text(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
