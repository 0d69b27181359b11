//! All the parameters in one vector on the device, and AdamW over it.

use anyhow::Result;
use burn_tensor::Tensor;
use indexmap::IndexMap;

use super::backend::{FlatState, Kernels, Matrix, Update, values};
use crate::model::training::resume::Part;
use crate::model::training::{BETA_1, BETA_2, Network, clipping, is_decayed};
use crate::model::{Array, Parameters};

/// CubeCL slices a vector without a copy at multiples of 512 bytes.
const ALIGNMENT: usize = 128;

struct Place {
    shape: Vec<usize>,
    start: usize,
    size: usize,
}

/// Where each parameter lies. Those that decay come first, and the gaps hold zeros.
struct Layout {
    places: IndexMap<String, Place>,
    decayed: usize,
    size: usize,
}

impl Layout {
    fn of(parameters: &Parameters) -> Self {
        let room = |array: &Array| array.values.len().next_multiple_of(ALIGNMENT);
        let decayed = parameters.values().filter(|array| is_decayed(&array.shape)).map(room).sum();
        let mut next_decayed = 0;
        let mut next_other = decayed;
        let mut places = IndexMap::new();
        for (name, array) in parameters {
            let next = if is_decayed(&array.shape) { &mut next_decayed } else { &mut next_other };
            places.insert(
                name.clone(),
                Place { shape: array.shape.clone(), start: *next, size: array.values.len() },
            );
            *next += room(array);
        }
        Self { places, decayed, size: next_other }
    }

    fn flatten<B: Kernels>(&self, parameters: &Parameters) -> Tensor<B, 1> {
        let mut flat = vec![0.0; self.size];
        for (name, place) in &self.places {
            flat[place.start..][..place.size].copy_from_slice(&parameters[name].values);
        }
        Tensor::from_data(burn_tensor::TensorData::new(flat, [self.size]), &Default::default())
    }

    fn zeros<B: Kernels>(&self) -> Tensor<B, 1> {
        Tensor::zeros([self.size], &Default::default())
    }
}

pub struct Flat<B: Kernels> {
    layout: Layout,
    state: FlatState<B>,
    steps: i32,
}

impl<B: Kernels> Flat<B> {
    pub fn new(parameters: &Parameters) -> Self {
        let layout = Layout::of(parameters);
        let state =
            FlatState { values: layout.flatten(parameters), first: layout.zeros(), second: layout.zeros() };
        Self { layout, state, steps: 0 }
    }

    /// Each parameter as a matrix; a vector has one row.
    pub fn views(&self) -> impl Iterator<Item = (&str, Matrix<B>)> {
        self.layout.places.iter().map(|(name, Place { shape, start, size })| {
            let columns = shape[shape.len() - 1];
            (
                name.as_str(),
                self.state.values.clone().narrow(0, *start, *size).reshape([size / columns, columns]),
            )
        })
    }

    /// Lays out one matrix for each of [`Self::views`] as the parameters lie.
    pub fn gather(&self, matrices: Vec<Matrix<B>>) -> Tensor<B, 1> {
        let mut flat = self.layout.zeros();
        for (&Place { start, size, .. }, matrix) in self.layout.places.values().zip(matrices) {
            flat = flat.slice_assign(start..start + size, matrix.reshape([size]));
        }
        flat
    }

    /// Clips the gradient and takes a step, in two launches.
    pub fn update(&mut self, gradient: Tensor<B, 1>, rate: f64, network: &Network) -> Result<()> {
        let norm = values(B::squares(gradient.clone()))?.into_iter().map(f64::from).sum::<f64>().sqrt();
        self.steps += 1;
        let update = Update {
            clip: clipping(norm, network.max_gradient_norm) as f32,
            stride: (rate / (1.0 - BETA_1.powi(self.steps))) as f32,
            unbias: (1.0 - BETA_2.powi(self.steps)).sqrt().recip() as f32,
            keep: (1.0 - rate * network.weight_decay) as f32,
            decayed: self.layout.decayed,
        };
        B::adamw(&mut self.state, gradient, update);
        Ok(())
    }

    pub fn part(&self, part: Part) -> Result<Parameters> {
        let FlatState { values: own, first, second } = &self.state;
        let flat = values([own, first, second][part as usize].clone())?;
        let array = |place: &Place| Array {
            shape: place.shape.clone(),
            values: flat[place.start..][..place.size].into(),
        };
        Ok(self.layout.places.iter().map(|(name, place)| (name.clone(), array(place))).collect())
    }

    pub fn restore(&mut self, parts: &[Parameters; 3], steps: usize) {
        let [values, first, second] = parts.each_ref().map(|part| self.layout.flatten(part));
        self.state = FlatState { values, first, second };
        self.steps = steps as i32;
    }
}
