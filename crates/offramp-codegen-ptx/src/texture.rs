//! Fetches by the texture units.

use offramp_ir::Inst;

use crate::emitter::{Emitter, emit};
use crate::memory::lane_list;
use crate::operand::{Class, Operand};

/// A fetch gives this many channels, whatever the format.
const CHANNELS: usize = 4;

impl Emitter<'_> {
    /// One channel. Those of one texel that a block asks for share an instruction.
    pub(crate) fn texture(&mut self, inst: &Inst, channel: u8) -> Operand {
        let key = (self.block, inst.args.to_vec());
        let channels = self.fetches.get(&key).copied().unwrap_or_else(|| self.fetch(inst));
        self.fetches.insert(key, channels);
        channels[usize::from(channel)]
    }

    fn fetch(&mut self, inst: &Inst) -> [Operand; CHANNELS] {
        let handle = self.in_register(inst.args[0]);
        let mut place: Vec<_> = inst.args[1..].iter().map(|&arg| self.in_register(arg)).collect();
        let dimensions = place.len();
        // There are no vectors of three.
        place.resize(dimensions.next_power_of_two(), place[0]);
        let channels = [(); CHANNELS].map(|()| self.register(Class::of(inst.ty)));
        let (results, place) = (lane_list(&channels), lane_list(&place));
        emit!(self, "tex.{dimensions}d.v4.f32.f32 {results}, [{handle}, {place}]");
        channels
    }
}
