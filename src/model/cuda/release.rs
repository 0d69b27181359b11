//! Which release of CUDA suits a driver and a card.

use anyhow::Result;

use crate::model::runtime;
use crate::support::device::CudaRelease::{V12_0, V12_8, V13_0};
use crate::support::device::{CudaRelease, Work, nvidia_smi};
use crate::support::error::{bad_input, require};

/// Names a release, in place of the one that would be chosen. Workers get the run's choice in it.
pub const VARIABLE: &str = "DUDA_CUDA";
pub const UPGRADE: &str = "Install NVIDIA's driver 525 or later";
/// Newest first, each with the first driver that runs it, and its number as a driver reports it.
const RELEASES: [(CudaRelease, u32, u32); 3] =
    [(V13_0, 580, 13_000), (V12_8, 570, 12_080), (V12_0, 525, 12_000)];
const OLDEST_CAPABILITY: u32 = 60;

/// The newest release that a driver runs, from a version such as `570.133.20`. It is 0 for a driver that runs none.
pub fn newest_run_by(driver_version: &str) -> Option<u32> {
    let major: u32 = driver_version.split('.').next()?.parse().ok()?;
    Some(
        RELEASES
            .iter()
            .find(|&&(_, first_driver, _)| major >= first_driver)
            .map_or(0, |&(.., number)| number),
    )
}

/// The release that the user names, if the GPU can use it, or else the newest that it can. `driver_cuda` is the newest
/// CUDA that the driver runs, as 12080 for 12.8.
pub fn choose(work: Work, driver_cuda: u32, capability: u32) -> Result<CudaRelease> {
    let driver = format!("CUDA {}.{}", driver_cuda / 1000, driver_cuda % 1000 / 10);
    let card = format!("{}.{}", capability / 10, capability % 10);
    require!(driver_cuda >= 12_000, "the driver is too old: it runs {driver}, and duda needs 12. {UPGRADE}");
    require!(
        capability >= OLDEST_CAPABILITY,
        "the GPU's compute capability is {card}, and duda needs 6.0 or more. Use a newer card"
    );
    let runs = RELEASES.iter().filter(|&&(.., number)| number <= driver_cuda).map(|&(release, ..)| release);
    let usable = Vec::from_iter(runs.filter(|&release| covers(release, work, capability)));
    let &newest = usable.first().ok_or_else(|| {
        bad_input!(
            "the driver runs {driver}, which has no code for compute capability {card}. Update the driver"
        )
    })?;
    let release = named()?.unwrap_or(newest);
    require!(
        usable.contains(&release),
        "CUDA {} does not suit a GPU of compute capability {card} whose driver runs {driver}. Run duda with \
         {VARIABLE}={}",
        release.name(),
        newest.name()
    );
    Ok(release)
}

/// For a GPU that cannot be tried: the release that the user names, or that suits this machine's cards, or the newest.
pub fn guess(work: Work) -> Result<CudaRelease> {
    let listing = nvidia_smi("driver_version,compute_cap").ok().flatten().unwrap_or_default();
    let of_card = |line: &str| {
        let (driver, capability) = line.split_once(", ")?;
        choose(work, newest_run_by(driver)?, capability.replace('.', "").parse().ok()?).ok()
    };
    Ok(named()?.or(listing.lines().filter_map(of_card).min()).unwrap_or(V13_0))
}

fn named() -> Result<Option<CudaRelease>> {
    let Some(name) = std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) else { return Ok(None) };
    let found = RELEASES.iter().map(|&(release, ..)| release).find(|release| name == release.name());
    found
        .map(Some)
        .ok_or_else(|| bad_input!("{VARIABLE} is `{}`. Give 12.0, 12.8 or 13.0, or unset it", name.display()))
}

/// Whether a release's libraries have code for a card.
fn covers(release: CudaRelease, work: Work, capability: u32) -> bool {
    match (release, work) {
        (V12_0, _) => capability < 100,
        (V12_8, Work::Training) => capability < 100 || [100, 101, 120].contains(&capability),
        // ONNX Runtime's build for CUDA 12 has PTX, which the driver compiles for any later card.
        (V12_8, Work::Inference) => true,
        // Its build for CUDA 13 has no PTX, and no code for capabilities 10 and 11.
        (V13_0, Work::Inference) if runtime::is_pinned() => matches!(capability, 75..100 | 120..130),
        (V13_0, _) => capability >= 75,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::error::assert_refused;

    #[test]
    fn each_driver_and_card_gets_the_newest_release_that_suits_both() {
        let both = |driver: &str, capability| {
            [Work::Training, Work::Inference]
                .map(|work| choose(work, newest_run_by(driver).unwrap(), capability))
        };
        for (driver, capability, expected) in [
            ("525.60.13", 60, [V12_0; 2]),
            ("535.183.01", 86, [V12_0; 2]),
            ("565.77", 90, [V12_0; 2]),
            ("570.133.20", 120, [V12_8; 2]),
            ("580.65.06", 75, [V13_0; 2]),
            ("580.65.06", 70, [V12_8; 2]),
        ] {
            assert_eq!(both(driver, capability).map(Result::unwrap), expected, "{driver} {capability}");
        }
        for (driver, capability, cause) in [
            ("520.61.05", 86, "driver 525"),
            ("580.65.06", 52, "5.2"),
            ("535.183.01", 120, "Update the driver"),
        ] {
            both(driver, capability).into_iter().for_each(|chosen| assert_refused(chosen, &[cause]));
        }
    }
}
