//! Adds nodes, constants, inputs and outputs to a graph. A value is known by its name.

use prost::Message;

use super::proto::{self, Attribute, Dimension, Entry, Graph, Node, Tensor, encoded};
use crate::model::weights::Stored;

#[derive(Default)]
pub struct Builder {
    pub graph: Graph,
    values: usize,
}

pub enum Attr {
    Int(&'static str, i64),
    Ints(&'static str, &'static [i64]),
    Float(&'static str, f32),
}

#[derive(Clone, Copy)]
pub enum Dim {
    Fixed(usize),
    Named(&'static str),
}

impl Builder {
    pub fn editing(graph: Graph) -> Self {
        Self { graph, values: 0 }
    }

    /// The encoded model.
    pub fn finish(self) -> Vec<u8> {
        let opset = |domain: &str, version| proto::Opset { domain: domain.into(), version };
        let extended = self.graph.node.iter().any(|node| !node.domain.is_empty());
        let model = proto::Model {
            ir_version: 9,
            producer_name: "duda".into(),
            graph: Graph { name: "classifier".into(), ..self.graph },
            opset_import: [opset("", 20)]
                .into_iter()
                .chain(extended.then(|| opset("com.microsoft", 1)))
                .collect(),
            functions: Vec::new(),
        };
        model.encode_to_vec()
    }

    fn fresh(&mut self, hint: &str) -> String {
        self.values += 1;
        format!("duda/{hint}_{}", self.values)
    }

    pub fn op(&mut self, op: &str, inputs: &[&str]) -> String {
        self.op_with(op, inputs, &[])
    }

    pub fn op_with(&mut self, op: &str, inputs: &[&str], attributes: &[Attr]) -> String {
        let output = self.fresh(op);
        self.op_into(op, inputs, attributes, &output);
        output
    }

    /// An operator outside the standard set is written `domain.Name`.
    pub fn op_into(&mut self, op: &str, inputs: &[&str], attributes: &[Attr], output: &str) {
        let attribute = |attribute: &Attr| {
            let blank = Attribute::default();
            encoded(&match *attribute {
                Attr::Float(name, f) => Attribute { name: name.into(), f: Some(f), r#type: 1, ..blank },
                Attr::Int(name, i) => Attribute { name: name.into(), i: Some(i), r#type: 2, ..blank },
                Attr::Ints(name, ints) => {
                    Attribute { name: name.into(), ints: ints.into(), r#type: 7, ..blank }
                }
            })
        };
        let (domain, op_type) = op.rsplit_once('.').unwrap_or(("", op));
        self.graph.node.push(Node {
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![output.into()],
            op_type: op_type.into(),
            attribute: attributes.iter().map(attribute).collect(),
            domain: domain.into(),
            overload: None,
        });
    }

    pub fn constant<T: bytemuck::Pod>(&mut self, data_type: i32, shape: &[usize], values: &[T]) -> String {
        let raw_data = bytemuck::cast_slice(values).to_vec().into();
        self.initializer(shape, Tensor { data_type, raw_data, ..Tensor::default() })
    }

    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        self.constant(proto::FLOAT, shape, values)
    }

    pub fn ints(&mut self, values: &[i64]) -> String {
        self.constant(proto::INT64, &[values.len()], values)
    }

    pub fn int(&mut self, value: usize) -> String {
        self.constant(proto::INT64, &[], &[value as i64])
    }

    /// Points at a tensor where it lies in a safetensors file, so that no weight is copied.
    pub fn external(&mut self, tensor: &Stored) -> String {
        let entries = [
            ("location", tensor.file.to_owned()),
            ("offset", tensor.bytes.start.to_string()),
            ("length", tensor.bytes.len().to_string()),
        ];
        let external_data = entries.map(|(key, value)| Entry { key: key.into(), value }).into();
        self.initializer(
            tensor.shape,
            Tensor { data_type: proto::FLOAT, external_data, data_location: 1, ..Tensor::default() },
        )
    }

    fn initializer(&mut self, shape: &[usize], tensor: Tensor) -> String {
        let name = self.fresh("constant");
        let dims = shape.iter().map(|&size| size as i64).collect();
        self.graph.initializer.push(encoded(&Tensor { name: name.clone(), dims, ..tensor }));
        name
    }

    pub fn cast(&mut self, value: &str, data_type: i32) -> String {
        self.op_with("Cast", &[value], &[Attr::Int("to", data_type.into())])
    }

    pub fn reshape(&mut self, value: &str, shape: &[i64]) -> String {
        let shape = self.ints(shape);
        self.op("Reshape", &[value, &shape])
    }

    pub fn input(&mut self, name: &str, data_type: i32, shape: &[Dim]) -> String {
        self.graph.input.push(value_info(name, data_type, Some(shape)));
        name.into()
    }

    pub fn output(&mut self, name: &str, value: &str, shape: &[Dim]) {
        self.op_into("Identity", &[value], &[], name);
        self.graph.output.push(value_info(name, proto::FLOAT, Some(shape)));
    }

    /// An f32 output of any shape, from a value of any type.
    pub fn cast_output(&mut self, name: &str, value: &str) {
        self.op_into("Cast", &[value], &[Attr::Int("to", proto::FLOAT.into())], name);
        self.graph.output.push(value_info(name, proto::FLOAT, None));
    }
}

fn value_info(name: &str, elem_type: i32, shape: Option<&[Dim]>) -> prost::bytes::Bytes {
    let dimension = |dim: &Dim| match *dim {
        Dim::Fixed(size) => Dimension { dim_value: Some(size as i64), dim_param: None },
        Dim::Named(name) => Dimension { dim_value: None, dim_param: Some(name.into()) },
    };
    let shape = shape.map(|shape| proto::Shape { dim: shape.iter().map(dimension).collect() });
    let tensor_type = proto::TensorType { elem_type, shape };
    encoded(&proto::ValueInfo { name: name.into(), r#type: proto::Type { tensor_type } })
}
