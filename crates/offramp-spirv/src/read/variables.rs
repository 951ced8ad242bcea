//! Variables outside functions, and constants laid out as bytes.

use offramp_ir::{Global, GlobalId, Linkage, Relocation, Space};
use spirv::{BuiltIn, Decoration};

use super::Reader;
use super::constants::{Constant, Data};
use super::decode::{Id, Operands};
use crate::error::{Result, bail, ensure, error};
use crate::{limits, mapping};

/// A variable's initial value while it is put together.
struct Image {
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
    /// How many bytes the limit leaves for it.
    room: u64,
}

impl Image {
    fn write(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.iter().any(|&byte| byte != 0) {
            let end = offset + bytes.len() as u64;
            check_room(end, self.room)?;
            self.bytes.resize(self.bytes.len().max(end as usize), 0);
            self.bytes[offset as usize..end as usize].copy_from_slice(bytes);
        }
        Ok(())
    }
}

fn check_room(needed: u64, room: u64) -> Result<()> {
    let limit = limits::INITIAL_DATA_BYTES;
    ensure!(needed <= room, TooLarge, "the constants come to more than {limit} bytes");
    Ok(())
}

impl Reader<'_> {
    pub(super) fn declare_variable(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let [pointer, id] = operands.words()?;
        if let Some(mut decoration) = self.preamble.decoration(id, Decoration::BuiltIn) {
            self.built_ins.insert(id, (decoration.enumerant(BuiltIn::from_u32)?, pointer));
            return Ok(());
        }
        let (name, linkage) = self.symbol(id)?;
        let class = operands.enumerant(spirv::StorageClass::from_u32)?;
        let space = (mapping::SPACES.ir(class))
            .filter(|&space| space != Space::Generic && class != spirv::StorageClass::Input)
            .ok_or_else(|| error!(Unsupported, "`{name}` has the {class:?} storage class"))?;
        let ty = self.types.pointee(pointer)?;
        let (size, align) = (self.types.layout(ty)?.size, self.alignment(id, ty)?);
        let global =
            self.module.add_global(Global { linkage, ..Global::new(name, space, size, align) });
        if let Some(initializer) = operands.optional() {
            self.initializers.push((global, initializer));
        }
        self.define_constant(id, Constant::new(pointer, Data::Address(global, 0)))
    }

    /// The name and linkage of a variable or function.
    pub(super) fn symbol(&self, id: Id) -> Result<(String, Linkage)> {
        let linked = self.preamble.linkage(id)?;
        let linked = linked.and_then(|(name, kind)| Some((name, mapping::LINKAGES.ir(kind)?)));
        Ok(linked.unwrap_or_else(|| (self.name_of(id), Linkage::Internal)))
    }

    pub(super) fn initialize_variables(&mut self) -> Result<()> {
        for (global, value) in std::mem::take(&mut self.initializers) {
            self.initialize(global, value)?;
        }
        Ok(())
    }

    /// The read-only global that holds a struct or array constant.
    pub(super) fn constant_global(&mut self, id: Id) -> Result<GlobalId> {
        if let Some(&global) = self.constant_data.get(&id) {
            return Ok(global);
        }
        let layout = self.types.layout(self.constant(id)?.ty)?;
        let global = Global::new(self.name_of(id), Space::Constant, layout.size, layout.align);
        let global = self.module.add_global(global);
        self.initialize(global, id)?;
        self.constant_data.insert(id, global);
        Ok(global)
    }

    /// Counts work or memory towards the limit on initial data.
    pub(super) fn spend(&mut self, bytes: u64) -> Result<()> {
        check_room(bytes, limits::INITIAL_DATA_BYTES - self.initial_data_bytes)?;
        self.initial_data_bytes += bytes;
        Ok(())
    }

    fn initialize(&mut self, global: GlobalId, value: Id) -> Result<()> {
        let Global { name, size, space, .. } = &self.module[global];
        let constant = self.constant(value)?;
        let found = self.types.layout(constant.ty)?.size;
        ensure!(found == *size, Invalid, "`{name}` has {size} bytes and its initial value {found}");
        if *space == Space::Local && !matches!(constant.data, Data::Undefined | Data::Null) {
            bail!(Invalid, "the local variable `{name}` has an initial value");
        }
        let room = limits::INITIAL_DATA_BYTES - self.initial_data_bytes;
        check_room(constant.weight, room)?;
        let mut image = Image { bytes: Vec::new(), relocations: Vec::new(), room };
        self.lay_out(constant, 0, &mut image)?;
        self.initial_data_bytes += constant.weight.max(image.bytes.len() as u64);
        self.module[global].init = image.bytes;
        self.module[global].relocations = image.relocations;
        Ok(())
    }

    /// Recurses once for each level of the constant's type.
    fn lay_out(&self, constant: &Constant, offset: u64, image: &mut Image) -> Result<()> {
        match &constant.data {
            Data::Null | Data::Undefined => {}
            &Data::Address(target, addend) => {
                image.relocations.push(Relocation { offset, target, addend });
            }
            Data::Lanes(lanes) => {
                let size = self.types.value(constant.ty)?.lane_bytes() as usize;
                for (offset, bits) in (offset..).step_by(size).zip(lanes) {
                    image.write(offset, &bits.to_le_bytes()[..size])?;
                }
            }
            Data::Members(members) => {
                for (index, &id) in (0..).zip(members.iter()) {
                    let (place, member) =
                        (self.types.member(constant.ty, index)?, self.constant(id)?);
                    let (expected, found) = (self.types.get(place.ty)?, self.types.get(member.ty)?);
                    let fits =
                        found.layout.size == expected.layout.size && found.depth <= expected.depth;
                    ensure!(fits, Invalid, "the constant %{id} is not of type %{}", place.ty);
                    self.lay_out(member, offset + place.offset, image)?;
                }
            }
        }
        Ok(())
    }
}
