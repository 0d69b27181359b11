//! NVIDIA's wheels that duda installs, for x86-64 Linux.
//!
//! Training takes NVRTC, which compiles the kernels, and the headers that they include. A driver loads only what an
//! NVRTC of its own release or an older one wrote. Inference takes what ONNX Runtime's CUDA provider loads, and those
//! libraries work with any driver of their major release.

use crate::model::wheels::Wheel;

const RUNTIME_12_8: Wheel = Wheel {
    name: "nvidia-cuda-runtime-cu12",
    version: "12.8.90",
    megabytes: 1,
    sha256: "adade8dcbd0edf427b7204d480d6066d33902cab2a4707dcfc48a2d0fd44ab90",
};
const RUNTIME_13_0: Wheel = Wheel {
    name: "nvidia-cuda-runtime",
    version: "13.0.96",
    megabytes: 3,
    sha256: "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548",
};

pub const TRAINING_12_0: &[Wheel] = &[
    Wheel {
        name: "nvidia-cuda-runtime-cu12",
        version: "12.0.146",
        megabytes: 1,
        sha256: "18c038592af387684812fa712642aa9a26c12da80acb488b6709f7cced147f71",
    },
    Wheel {
        name: "nvidia-cuda-nvrtc-cu12",
        version: "12.0.140",
        megabytes: 24,
        sha256: "8e94e991d85c422de4da87bdc7472fdc1364367bd4aace7000b559cd33122071",
    },
    Wheel {
        name: "nvidia-cuda-nvcc-cu12",
        version: "12.0.140",
        megabytes: 20,
        sha256: "958d54df87d0c0b7207e7fed403d6eeda0890a01cc44cfeaccf87c7f90e9b165",
    },
    Wheel {
        name: "nvidia-cuda-cccl-cu12",
        version: "12.0.140",
        megabytes: 2,
        sha256: "60796b068133954ea70357b11b81e00831ea859c7169c55121072ffbac70cf82",
    },
];

pub const TRAINING_12_8: &[Wheel] = &[
    RUNTIME_12_8,
    Wheel {
        name: "nvidia-cuda-nvrtc-cu12",
        version: "12.8.93",
        megabytes: 89,
        sha256: "a7756528852ef889772a84c6cd89d41dfa74667e24cca16bb31f8f061e3e9994",
    },
    Wheel {
        name: "nvidia-cuda-nvcc-cu12",
        version: "12.8.93",
        megabytes: 41,
        sha256: "2d6dc36fb7cb5ac9c0b8825bc13d193c35487a315664007287d0126531238011",
    },
    Wheel {
        name: "nvidia-cuda-cccl-cu12",
        version: "12.8.90",
        megabytes: 3,
        sha256: "575bc5cfb0fe4a1956c539215c0f1e6718821b95a68ef6b7abf226aa87e3a5ad",
    },
];

pub const TRAINING_13_0: &[Wheel] = &[
    RUNTIME_13_0,
    Wheel {
        name: "nvidia-cuda-nvrtc",
        version: "13.0.88",
        megabytes: 91,
        sha256: "ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575",
    },
    Wheel {
        name: "nvidia-cuda-crt",
        version: "13.0.88",
        megabytes: 1,
        sha256: "2c8043c7c9e02492716426e9919fc78d2c5b3b2a7a768a88e952676b08aa55a4",
    },
    Wheel {
        name: "nvidia-cuda-cccl",
        version: "13.0.85",
        megabytes: 4,
        sha256: "e0da7ad981f3a8aff08241b5bfc1af868742a63e2762f53a5171c492ef242649",
    },
];

/// Later releases of cuDNN drop the cards before compute capability 7.5.
pub const INFERENCE_12: &[Wheel] = &[
    RUNTIME_12_8,
    Wheel {
        name: "nvidia-cublas-cu12",
        version: "12.8.4.1",
        megabytes: 595,
        sha256: "8ac4e771d5a348c551b2a426eda6193c19aa630236b418086020df5ba9667142",
    },
    Wheel {
        name: "nvidia-curand-cu12",
        version: "10.3.9.90",
        megabytes: 64,
        sha256: "b32331d4f4df5d6eefa0554c565b626c7216f87a06a4f56fab27c3b68a830ec9",
    },
    Wheel {
        name: "nvidia-cufft-cu12",
        version: "11.3.3.83",
        megabytes: 194,
        sha256: "4d2dd21ec0b88cf61b62e6b43564355e5222e4a3fb394cac0db101f2dd0d4f74",
    },
    Wheel {
        name: "nvidia-cudnn-cu12",
        version: "9.10.2.21",
        megabytes: 707,
        sha256: "949452be657fa16687d0930933f032835951ef0892b37d2d53824d1a84dc97a8",
    },
];

/// cuDNN is for a user's own graph, whose `ReduceMean` needs it.
pub const INFERENCE_13: &[Wheel] = &[
    RUNTIME_13_0,
    Wheel {
        name: "nvidia-cublas",
        version: "13.1.0.3",
        megabytes: 424,
        sha256: "ee8722c1f0145ab246bccb9e452153b5e0515fd094c3678df50b2a0888b8b171",
    },
    Wheel {
        name: "nvidia-curand",
        version: "10.4.0.35",
        megabytes: 60,
        sha256: "1aee33a5da6e1db083fe2b90082def8915f30f3248d5896bcec36a579d941bfc",
    },
    Wheel {
        name: "nvidia-cudnn-cu13",
        version: "9.15.1.9",
        megabytes: 352,
        sha256: "ebc9a647918df0d7298d67cfaf41579fd4c78ead9aba246f5ad9414d61b9ec4c",
    },
];
