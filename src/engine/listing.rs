//! The GPUs that `nvidia-smi` lists and `CUDA_VISIBLE_DEVICES` allows.

use anyhow::Result;
use serde::Serialize;

use crate::support::device::nvidia_smi;
use crate::support::error::require;

#[derive(Clone, Serialize)]
pub struct Gpu {
    /// What `CUDA_VISIBLE_DEVICES` takes to show a worker this GPU alone.
    pub id: String,
    pub name: String,
}

/// At least one GPU, or why there is none.
pub fn visible_gpus() -> Result<Vec<Gpu>> {
    let listing = nvidia_smi("index,uuid,name")?.unwrap_or_default();
    require!(!select(&listing, None).is_empty(), "no GPU was found");
    let allowed = std::env::var("CUDA_VISIBLE_DEVICES").ok();
    let gpus = select(&listing, allowed.as_deref());
    let allowed = allowed.unwrap_or_default();
    require!(
        !gpus.is_empty() || !allowed.trim().is_empty(),
        "CUDA_VISIBLE_DEVICES is empty, which hides every GPU. Unset it"
    );
    require!(
        !gpus.is_empty(),
        "CUDA_VISIBLE_DEVICES is `{allowed}`, which names none of the GPUs. Unset it, or give an index \
         from `nvidia-smi -L`"
    );
    Ok(gpus)
}

/// As in CUDA, `allowed` lists indices or the starts of UUIDs, and ends at its first invalid entry.
fn select(listing: &str, allowed: Option<&str>) -> Vec<Gpu> {
    let rows: Vec<[&str; 3]> =
        listing.lines().filter_map(|line| line.splitn(3, ", ").collect::<Vec<_>>().try_into().ok()).collect();
    let gpu = |id: &str, name: &str| Gpu { id: id.into(), name: name.into() };
    let Some(allowed) = allowed else {
        return rows.iter().map(|[_, uuid, name]| gpu(uuid, name)).collect();
    };
    let find = |id: &str| {
        if id.starts_with("MIG-") {
            return Some(gpu(id, "a MIG instance"));
        }
        let row = rows.iter().find(|[index, uuid, _]| *index == id || (id.len() > 4 && uuid.starts_with(id)));
        row.map(|[_, _, name]| gpu(id, name))
    };
    allowed.split(',').map(str::trim).map_while(find).collect()
}

#[cfg(test)]
mod tests {
    use super::select;

    #[test]
    fn visible_devices_narrow_the_listing() {
        let listing = "0, GPU-aaa1, NVIDIA A\n1, GPU-bbb2, NVIDIA B\n";
        let ids = |allowed| select(listing, allowed).into_iter().map(|gpu| gpu.id).collect::<Vec<_>>();
        assert_eq!(ids(None), ["GPU-aaa1", "GPU-bbb2"]);
        assert_eq!(ids(Some("1,GPU-aa")), ["1", "GPU-aa"]);
        assert_eq!(ids(Some("1,7,0")), ["1"]);
        assert!(ids(Some("")).is_empty() && ids(Some("-1")).is_empty());
    }
}
