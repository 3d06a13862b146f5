#pragma once

#include "job/resources.hpp"
#include "job/settings.hpp"

namespace torcc {

/// Collective. The resources of a job that is run: those of `claim_resources`, and the rates, the torus, the GPU and
/// the scratch folder that its keys ask for. Keys that this layout cannot meet are bad input.
Resources equip(const World& world, const Settings& settings);
/// The same for supposed resources. It opens no GPU, and takes this machine's scratch folder for theirs.
Resources suppose_equipment(const World& world, const Settings& settings, Resources resources);

/// The key's folder; else TMPDIR, unless that lies in memory; else the job's folder.
std::filesystem::path scratch_folder(const Settings& settings);

}  // namespace torcc
